"""Private: run folders, their typed records, and the table and cube built from them."""
