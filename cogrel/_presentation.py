"""How a trial is shown. Stimuli and models share this, and import nothing from each other."""

from typing import Literal

Presentation = Literal["scene", "objects", "centred-objects", "aligned-choices"]
