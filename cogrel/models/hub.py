"""Finding a transformers checkpoint, on the Hugging Face hub or in a folder."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from cogrel._support.errors import CogrelError

_CONFIG = "config.json"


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
            with no_bars_in_logs(logging):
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


@cache
def _commit(title: str, name: str, revision: str | None) -> str:
    """Ask the hub, or with no network its local cache, which commit a revision is."""
    import huggingface_hub

    try:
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
        "network and HF_HUB_OFFLINE, or name a folder that holds it",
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
