"""Finding a checkpoint on the Hugging Face hub or in a folder, with no wait for a hub that is not there."""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

from cogrel._support.errors import PREPARE, CogrelError

_CONFIG = "config.json"
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_PATIENCE_SECONDS = 5
fetched: dict[str, Path] = {}
"""The downloaded weights that this process has used, each with its folder."""


class Checkpoint:
    """A folder, or one commit of a repository. Its own code is never run."""

    def __init__(self, title: str, name: str, revision: str | None) -> None:
        self.title, self.name = title, name
        folder = Path(name).expanduser()
        if folder.is_dir() or name.startswith((".", "/", "~")) or name.count("/") > 1:
            if not (folder / _CONFIG).is_file():
                raise CogrelError(
                    f"{title}: there is no {_CONFIG} in {folder}. Name a folder that `save_pretrained` wrote."
                )
            if revision:
                raise CogrelError(f"{title} is a folder, which has no revisions. Remove model.revision.")
            self.revision, source = None, str(folder)
        else:
            self.revision, source = _commit(title, name, revision), name
            note_fetched(title)
        self.arguments: dict[str, Any] = {
            "pretrained_model_name_or_path": source,
            "revision": self.revision,
            "trust_remote_code": False,
        }

    @contextmanager
    def explained(self, problem: str) -> Iterator[Any]:
        """Yield transformers, silenced, and turn any of its many errors into a message."""
        try:
            import transformers
        except ImportError:
            raise CogrelError(
                f"{self.title} needs transformers: pip install '.[hf]' in cogrel's folder."
            ) from None
        logging = transformers.utils.logging
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()
        try:
            with no_bars_in_logs(logging), asking_the_hub() if self.revision else nullcontext():
                yield transformers
        except CogrelError:
            raise
        except Exception as error:
            if "trust_remote_code" in str(error):
                raise CogrelError(
                    f"{self.title} needs code of its own, which cogrel never runs. If you trust it, load it "
                    "in a module that returns its features, and use --model file.py:Name."
                ) from None
            cause = " ".join(str(error).split())[:300].rstrip(".")
            raise CogrelError(_refusal(self.title, error) or f"{self.title} {problem}: {cause}.") from error
        finally:
            logging.set_verbosity(verbosity)


def hub_folder() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def note_fetched(name: str, folder: Path | None = None) -> None:
    fetched[name] = folder or hub_folder()


@contextmanager
def asking_the_hub() -> Iterator[None]:
    """If the hub does not answer, make the libraries use their downloads. They would keep trying."""
    from huggingface_hub import constants

    before = constants.HF_HUB_OFFLINE
    # HF_HUB_OFFLINE=0 is for a connection that is merely slow.
    if not (before or os.environ.get("HF_HUB_OFFLINE")):
        constants.HF_HUB_OFFLINE = not _hub_answers()
    try:
        yield
    except Exception:
        # In a notebook, the network may be back by the next attempt.
        _hub_answers.cache_clear()
        raise
    finally:
        constants.HF_HUB_OFFLINE = before


@cache
def _hub_answers() -> bool:
    from huggingface_hub import constants, get_session

    answered = threading.Event()

    def ask() -> None:
        with suppress(Exception):  # Each version of the hub's client has its own exceptions.
            get_session().head(constants.ENDPOINT, timeout=_PATIENCE_SECONDS)
            answered.set()

    # In a thread, since no timeout covers looking up the hub's address.
    (thread := threading.Thread(target=ask, daemon=True)).start()
    thread.join(_PATIENCE_SECONDS)
    if not answered.is_set():
        print("The Hugging Face hub does not answer, so only downloaded weights are used.", file=sys.stderr)
    return answered.is_set()


def is_absent(error: BaseException | None) -> bool:
    """Tell whether an error was caused by a file that is not downloaded, with no way to the hub."""
    from huggingface_hub.errors import LocalEntryNotFoundError

    return bool(error and (isinstance(error, LocalEntryNotFoundError) or is_absent(error.__cause__)))


def download_weights(name: str, revision: str) -> None:
    """Download the files of weights that transformers would load, and no others."""
    from huggingface_hub import errors, hf_hub_download

    def download(file: str) -> Path:
        return Path(hf_hub_download(name, file, revision=revision))

    for file in (whole + ending for whole in _WEIGHTS for ending in ("", ".index.json")):
        try:
            path = download(file)
        except errors.EntryNotFoundError as error:
            missing = error
            continue
        if file.endswith(".json"):
            for part in sorted(set(json.loads(path.read_bytes())["weight_map"].values())):
                download(part)
        with suppress(errors.EntryNotFoundError):
            download("generation_config.json")
        return
    raise missing


@cache
def _commit(title: str, name: str, revision: str | None) -> str:
    """Ask the hub, or with no network its local cache, which commit a revision is."""
    import huggingface_hub

    try:
        with asking_the_hub():
            return Path(huggingface_hub.hf_hub_download(name, _CONFIG, revision=revision)).parent.name
    except Exception as error:
        other = f"{title} cannot be fetched: {str(error).strip().splitlines()[0]} Check the name."
        raise CogrelError(_refusal(title, error) or other) from error


def _refusal(title: str, error: BaseException | None) -> str:
    """Say why the hub did not give a file. The libraries wrap that cause in errors of their own."""
    from huggingface_hub import errors

    causes = []
    while error:
        causes.append(error)
        error = error.__cause__
    reasons = {
        errors.GatedRepoError: "is gated. Accept its terms on its page at huggingface.co, and then log in "
        "with `hf auth login` or set HF_TOKEN",
        errors.RevisionNotFoundError: "has no such revision. Check model.revision",
        errors.RepositoryNotFoundError: "is not on the hub, or is private, and is not a folder here. "
        "Check the name, or log in with `hf auth login`",
        errors.RemoteEntryNotFoundError: f"is not a transformers model: it has no {_CONFIG}. Choose another",
        errors.HfHubHTTPError: "was refused by the hub, or by a proxy in between. Check the name and your "
        "token, or try later",
        errors.LocalEntryNotFoundError: "has not been downloaded, and the hub cannot be reached. Check the "
        f"network and HF_HUB_OFFLINE, name a folder that holds it, or {PREPARE} a network",
    }
    found = (text for kind, text in reasons.items() if any(isinstance(cause, kind) for cause in causes))
    return next((f"{title} {text}." for text in found), "")


@contextmanager
def no_bars_in_logs(logging: Any) -> Iterator[None]:
    """Hide the progress bars of transformers, given its `logging`, unless they go to a terminal."""
    if hidden := logging.is_progress_bar_enabled() and not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield
    finally:
        if hidden:
            logging.enable_progress_bar()
