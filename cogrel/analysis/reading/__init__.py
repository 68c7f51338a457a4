"""Reading a lab's files as one table, and saying what was done to them."""
