"""Private: YAML files as typed, frozen objects, with errors that give file and line."""
