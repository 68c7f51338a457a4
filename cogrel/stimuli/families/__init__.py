"""Drawing objects from a family's spec, and choosing which of them training may use."""
