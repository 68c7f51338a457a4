"""Private: the stimulus audit, and probes of trained models."""
