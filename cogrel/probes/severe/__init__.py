"""Private: psychometric curves of a trained run against graded changes."""
