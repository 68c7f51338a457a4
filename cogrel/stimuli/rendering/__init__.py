"""Turning geometry into pixels."""
