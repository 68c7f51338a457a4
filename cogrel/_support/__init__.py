"""Private: errors, files, tables and messages. Nothing here knows about stimuli or models."""
