"""Vision-language models, which are asked about each trial and never trained."""
