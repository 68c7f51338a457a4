"""A Hugging Face model on this machine, scored on the probabilities of the answers' tokens."""

import copy
import inspect
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageOps
from torch import Tensor

from cogrel._support.errors import PREPARE, CogrelError
from cogrel._support.files import digest
from cogrel.models.hub import asking_the_hub, download_weights, is_absent, no_bars_in_logs, note_fetched
from cogrel.subjects.vlm.messages import Part, Prompt, Reply, spoken
from cogrel.subjects.vlm.options import VlmOptions

try:
    import transformers
except ImportError:
    raise CogrelError(
        "A local vision-language model needs transformers: pip install '.[vlm]' in cogrel's folder. "
        "For a model behind an endpoint, set model.url."
    ) from None

Tokens = tuple[int, ...]
_NEGLIGIBLE = 1e-5
"""A spelling that has become this improbable is not worth another pass."""
_SPLITTING = ("do_image_splitting", "crop_to_patches", "do_pan_and_scan")
_loaded: dict[str, Any] = {}
"""The weights that were used last, which the next run probably wants too."""


class LocalModel:
    concurrency = 1

    def __init__(self, model: VlmOptions, device: torch.device) -> None:
        self._name, self._device = model.name, device
        folder = Path(model.name).expanduser()
        self._source = str(folder) if folder.is_dir() else model.name
        self._hub = nullcontext if folder.is_dir() else asking_the_hub
        self._loading: dict[str, Any] = {
            "revision": model.revision,
            "trust_remote_code": model.trust_remote_code,
        }
        fix = "Check the name or folder. For an endpoint, set model.url."
        with self._explained("cannot be loaded", fix), self._hub():
            self._config = transformers.AutoConfig.from_pretrained(self._source, **self._loading)
            self._processor = transformers.AutoProcessor.from_pretrained(self._source, **self._loading)
            if not folder.is_dir():
                file = transformers.utils.cached_file(self._source, "config.json", revision=model.revision)
                self._loading["revision"] = Path(file or "").parent.name
        images = getattr(self._processor, "image_processor", None)
        if images is None or self._config.is_encoder_decoder or not self._processor.chat_template:
            raise CogrelError(
                f"vlm:{model.name} is not a chat model that takes images. Choose an instruction-tuned one, "
                "such as vlm:HuggingFaceTB/SmolVLM-256M-Instruct."
            )
        for switch in _SPLITTING:
            if hasattr(images, switch):
                setattr(images, switch, model.split_images)
        # Half precision is slower on most CPUs.
        self._dtype = "float32" if (model.dtype, device.type) == ("auto", "cpu") else model.dtype
        self.identity: dict[str, Any] = {
            "revision": _fingerprint(folder) if folder.is_dir() else self._loading["revision"],
            "dtype": self._dtype,
            "split_images": model.split_images,
        }

    def describe(self) -> dict[str, Any]:
        return {"transformers": transformers.__version__}

    def fetch_weights(self) -> list[str]:
        if not Path(self._source).is_dir():
            with self._explained("cannot be fetched"), asking_the_hub():
                download_weights(self._source, self._loading["revision"])
            note_fetched(f"vlm:{self._name}")
        return []

    def close(self) -> None:
        for network in _loaded.values():
            network.cpu()

    def seconds(self, prompt: Prompt) -> float:
        """Count two operations for each weight and token, so that no weights need be fetched or loaded."""
        inputs = self._inputs(prompt)
        with self._explained("cannot be built"), torch.device("meta"):
            network = transformers.AutoModelForImageTextToText.from_config(
                copy.deepcopy(self._config), trust_remote_code=self._loading["trust_remote_code"]
            )
        seeing = sum(p.numel() for name, p in network.named_parameters() if "vis" in name)
        patch = getattr(getattr(self._config, "vision_config", None), "patch_size", 14)
        pixels = sum(value.numel() for name, value in inputs.items() if "pixel_values" in name) / 3
        patches = pixels / (patch if isinstance(patch, int) else 14) ** 2
        products = seeing * patches + (network.num_parameters() - seeing) * inputs["input_ids"].numel()
        # Attention and all else take about as long again as half of the products.
        return 1.5 * products * _seconds_for_product(self._device)

    def reply(self, prompt: Prompt) -> Reply:
        network, inputs = self._network(), self._inputs(prompt)
        inputs = inputs.to(self._device, dtype=network.dtype)
        accepted = inspect.signature(network.forward).parameters
        last_only = {"logits_to_keep": 1} if "logits_to_keep" in accepted else {}
        state = "cache" if "cache" in accepted else "past_key_values"  # Renamed during transformers 5.
        with self._explained("failed on a trial", "If memory ran out, use fewer examples."), torch.no_grad():
            seen = network(**inputs, **last_only, use_cache=True)

            @cache
            def following(tokens: Tokens) -> Tensor:
                output = seen
                if tokens:
                    # The images are seen once: each spelling goes on from a copy of that state.
                    output = network(
                        input_ids=torch.tensor([tokens], device=self._device),
                        **{state: copy.deepcopy(seen[state])},
                    )
                return output.logits[0, -1].cpu().double().softmax(0)

            spellings = [self._spellings(answer) for answer in prompt.answers]
            probabilities = answer_probabilities(spellings, following)
        if following(()).isnan().any():
            raise CogrelError(f"vlm:{self._name} gave logits that are not numbers. Set model.dtype=float32.")
        likeliest = self._processor.tokenizer.decode([int(following(()).argmax())])
        return Reply(text=likeliest, probabilities=probabilities)

    def _spellings(self, answer: str) -> set[Tokens]:
        name, tokenizer = spoken(answer), self._processor.tokenizer
        forms = {answer, name, name.lower(), name.capitalize(), name.upper()}
        found = [
            tokenizer.encode(space + form, add_special_tokens=False) for form in forms for space in ("", " ")
        ]
        return {tuple(tokens) for tokens in found if tokens and tokenizer.unk_token_id not in tokens}

    def _inputs(self, prompt: Prompt) -> Any:
        messages = [{"role": role, "content": [*map(self._part, parts)]} for role, parts in prompt.turns]
        with self._explained("cannot take this prompt", "It may take only one image, and so no examples."):
            inputs = self._processor.apply_chat_template(
                messages, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
            )
        length = inputs["input_ids"].shape[1]
        if length > (limit := getattr(self._config.get_text_config(), "max_position_embeddings", length)):
            raise CogrelError(
                f"vlm:{self._name} takes {limit:,} tokens, and a trial needs {length:,}. Use fewer examples."
            )
        return inputs

    def _part(self, part: Part) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        image = Image.fromarray(part)
        if getattr(self._processor.image_processor, "do_center_crop", False):
            # Or the crop would cut objects off a canvas that is not square.
            image = ImageOps.pad(image, (max(image.size),) * 2, color=tuple(part[0, 0].tolist()))
        return {"type": "image", "image": image}

    def _network(self) -> Any:
        if (key := digest(self.identity)) not in _loaded:
            _loaded.clear()
            with (
                self._explained("cannot be loaded"),
                self._hub(),
                no_bars_in_logs(transformers.utils.logging),
            ):
                network, report = transformers.AutoModelForImageTextToText.from_pretrained(
                    self._source, dtype=self._dtype, output_loading_info=True, **self._loading
                )
            if missing := sorted(report["missing_keys"]):
                raise CogrelError(
                    f"vlm:{self._name} lacks {len(missing)} of its weights, such as {missing[0]}, which "
                    "would be random. Save or download it again."
                )
            _loaded[key] = network.eval()
        with self._explained(f"does not fit on {self._device}", "Use a smaller model, or an endpoint."):
            return _loaded[key].to(self._device)

    @contextmanager
    def _explained(self, problem: str, fix: str = "") -> Iterator[None]:
        """Turn any of the many errors that a checkpoint can cause into a message."""
        try:
            yield
        except Exception as error:
            cause = " ".join(str(error).split())[:400].rstrip(".")
            if is_absent(error):
                cause = "it has not been downloaded, and the hub cannot be reached"
                fix = f"Check the name and the network, or {PREPARE} a network."
            if "trust_remote_code" in str(error):
                cause = "it needs code of its own"
                fix = "If you trust that, set model.trust_remote_code=true."
            raise CogrelError(f"vlm:{self._name} {problem}: {cause}. {fix}".strip()) from error


def answer_probabilities(
    spellings: Sequence[set[Tokens]], following: Callable[[Tokens], Tensor]
) -> list[float]:
    """Return the probability that a reply begins with each answer, in any of its spellings.

    `following` gives the next token's probabilities. A reply counts once, for the longest spelling that it
    begins with, so "same side" is no evidence for "same".
    """
    own: dict[Tokens, float] = {}
    for tokens in sorted(set().union(*spellings), key=lambda tokens: (-len(tokens), tokens)):
        probability = 1.0
        for place, token in enumerate(tokens):
            probability *= float(following(tokens[:place])[token]) if probability > _NEGLIGIBLE else 0
        longer = sum(share for other, share in own.items() if other[: len(tokens)] == tokens)
        own[tokens] = max(0, probability - longer)
    return [sum(own[tokens] for tokens in sorted(group)) for group in spellings]


def _fingerprint(folder: Path) -> str:
    """Tell checkpoints apart without reading gigabytes."""
    files = sorted(file for file in folder.iterdir() if file.is_file() and not file.name.startswith("."))
    return digest([[file.name, file.stat().st_size, file.stat().st_mtime_ns] for file in files])


@cache
def _seconds_for_product(device: torch.device) -> float:
    side, times = 512 if device.type == "cpu" else 4096, []
    matrix = torch.ones(side, side, device=device)
    for _ in range(4):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - start)
    return min(times) / side**3
