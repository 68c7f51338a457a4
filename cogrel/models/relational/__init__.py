"""The reference model `relational`, which has comparison built in."""
