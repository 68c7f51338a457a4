"""The built-in specs, installed as package data."""
