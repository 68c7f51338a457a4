"""The built-in shapes: geometric figures, outlines from files and fonts, pictures and solids."""
