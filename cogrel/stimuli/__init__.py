"""Private: shapes, relations, placement, rendering and trial sets."""
