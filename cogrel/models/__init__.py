"""Private: the model contract, the architectures and their recipes."""
