"""The built-in relations: of form, of position and of contact."""
