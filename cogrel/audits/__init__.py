"""Private: the audit of stimuli for shortcuts and faults, before any training."""
