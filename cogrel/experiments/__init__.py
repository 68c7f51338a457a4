"""Private: the models' trials as a browser experiment, its server, and the import of its data."""
