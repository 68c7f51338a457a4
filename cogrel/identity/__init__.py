"""What makes two trials, cached sets or runs the same. When in doubt, they are different."""
