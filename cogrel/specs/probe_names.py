"""The probes that a study can list. Kept apart, so that `--help` can name them without loading pydantic."""

from typing import Literal

ProbeAfterTraining = Literal["weight-drift", "pixel-inversion", "attribution", "severe", "activations"]
