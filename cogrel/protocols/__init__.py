"""Private: from what a user asked for to training trials and test conditions. Loads no torch."""
