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
    """A model's name and options, which `docs/subjects/vlm.md` describes. With a `url` it is an endpoint's."""

    name: str
    examples: int = 0
    url: str | None = None

    revision: str | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    split_images: bool = False
    min_probability: float = 0.01
    trust_remote_code: bool = False

    temperature: float | None = 0.0
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    key_variable: str | None = None
    concurrency: int = 4
    retries: int = 8
    timeout: float = 300.0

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
