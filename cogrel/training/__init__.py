"""Private: the one training loop and the one test loop."""
