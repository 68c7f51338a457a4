"""Private: probes of trained models."""
