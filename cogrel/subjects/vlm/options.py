"""The settings of a vision-language model, and their checks."""

from dataclasses import dataclass, fields
from typing import Literal

from cogrel._support.errors import CogrelError
from cogrel.models.option_checks import at_least

_LOCAL = ("revision", "dtype", "split_images", "min_probability", "trust_remote_code")
DELIVERY = ("key_variable", "concurrency", "retries", "timeout")
"""The options that decide how a reply is fetched, and not what it is."""
_ENDPOINT = ("temperature", "max_tokens", "reasoning_effort", *DELIVERY)


@dataclass(frozen=True, kw_only=True)
class VlmOptions:
    """A model's name and options. With a `url` it is behind an endpoint, and otherwise it is local."""

    name: str
    examples: int = 0
    """How many solved training trials come before each test trial. The training families take turns. Every
    trial pays for its examples again, in time or in tokens."""
    url: str | None = None
    """The address of an OpenAI-compatible endpoint, to which the stimuli are sent as PNG images. Without it,
    the model runs on this machine."""

    revision: str | None = None
    """For a local model: a branch or commit, by default `main`. The commit is recorded, and a run is never
    continued with another."""
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """For a local model: `float32`, `bfloat16` or `float16`. `auto` means `float32` on a CPU, and the
    checkpoint's own type elsewhere."""
    split_images: bool = False
    """For a local model: let its processor cut each image into tiles, at many times the cost."""
    min_probability: float = 0.01
    """For a local model: a trial is a non-response if the answers together are less probable than this."""
    trust_remote_code: bool = False
    """For a local model: run code that comes with the checkpoint."""

    temperature: float | None = 0.0
    """For an endpoint: the sampling temperature. `null` leaves it out, as some reasoning models demand."""
    max_tokens: int | None = None
    """For an endpoint: the longest reply. It is sent as `max_completion_tokens`, and also as `max_tokens`
    unless the server refuses that."""
    reasoning_effort: str | None = None
    """For an endpoint: how long a reasoning model should think, in the server's own words, such as `low`."""
    key_variable: str | None = None
    """For an endpoint: the environment variable that holds the key, by default `COGREL_API_KEY`."""
    concurrency: int = 4
    """For an endpoint: how many requests are sent at once."""
    retries: int = 8
    """For an endpoint: how often a request is repeated after a temporary failure. The pause doubles from 0.5
    to 60 seconds, and is added to any wait that the server asks for."""
    timeout: float = 300.0
    """For an endpoint: how many seconds to wait for each reply."""

    def __post_init__(self) -> None:
        at_least(0, examples=self.examples, retries=self.retries, temperature=self.temperature)
        at_least(1, concurrency=self.concurrency, max_tokens=self.max_tokens)
        at_least(0.01, timeout=self.timeout)
        if not 0 <= self.min_probability <= 1:
            raise CogrelError(
                f"The setting model.min_probability is {self.min_probability}. It must be from 0 to 1."
            )
        for field in fields(self):
            if (
                field.name in (_LOCAL if self.url else _ENDPOINT)
                and getattr(self, field.name) != field.default
            ):
                kind = "has a model.url" if self.url else "has no model.url, so it runs on this machine"
                raise CogrelError(
                    f"vlm:{self.name} {kind}, and model.{field.name} does not apply to it. "
                    f"Remove that setting, or give it to one model as MODEL/model.{field.name}."
                )
