"""Fetching replies, through a cache that is keyed by the model and the whole prompt."""

import dataclasses
import hashlib
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from cogrel._support.cache_folder import cache_folder, writable
from cogrel._support.console import progress
from cogrel._support.errors import CogrelError
from cogrel._support.files import digest, read_record, write_json
from cogrel.subjects.vlm.messages import Part, Prompt, Reply, Respondent
from cogrel.subjects.vlm.prompts import Prompts
from cogrel.subjects.vlm.reading import may_be_a_failure

_FORMAT, _FORMAT_VERSION = "cogrel-reply", 1


def reply_file(respondent: Respondent, prompt: Prompt) -> Path:
    turns = [[role, [*map(_content, parts)]] for role, parts in prompt.turns]
    key = digest([_FORMAT_VERSION, respondent.identity, turns, prompt.answers])
    return _folder() / key[:2] / f"{key[2:40]}.json"


def _folder() -> Path:
    return cache_folder() / "replies"


def _content(part: Part) -> object:
    return part if isinstance(part, str) else [part.shape, hashlib.sha256(part.tobytes()).hexdigest()]


def stored_reply(path: Path) -> Reply | None:
    try:
        return Reply(**read_record(path, _FORMAT, _FORMAT_VERSION)["reply"])
    except (OSError, CogrelError, KeyError, TypeError):
        return None


def _can_be_reused(reply: Reply, prompts: Prompts) -> bool:
    """An older cogrel also cached failed requests, and replies to prompts that the server had shortened."""
    if reply.probabilities is not None or reply.finish_reason is not None:
        return True
    return reply.finished and not (prompts.has_examples or may_be_a_failure(reply.text, prompts.answers))


def collect_replies(respondent: Respondent, prompts: Prompts, activity: str) -> list[Reply]:
    """Return a reply to every prompt. Each is stored as it comes, so a failure loses none."""
    paths = [reply_file(respondent, prompts[index]) for index in range(len(prompts))]
    own = writable(_folder())
    paths = [path if path.is_file() else own / path.relative_to(_folder()) for path in paths]
    replies = {
        path: reply for path in paths if (reply := stored_reply(path)) and _can_be_reused(reply, prompts)
    }
    missing = [*{path: index for index, path in enumerate(paths) if path not in replies}.values()]
    failures: list[BaseException] = []

    def fetch(index: int) -> None:
        path = paths[index]
        file = own / path.parent.name / path.name
        try:
            if not failures:
                file.parent.mkdir(parents=True, exist_ok=True)
                replies[path] = reply = respondent.reply(prompts[index])
                stamp = {"format": _FORMAT, "format_version": _FORMAT_VERSION}
                if not reply.filtered:
                    write_json(file, stamp | {"reply": dataclasses.asdict(reply)})
        except OSError as error:
            fix = "Free some space, or set COGREL_CACHE to another folder."
            failures.append(CogrelError(f"{file.parent}: cannot be written ({error.strerror}). {fix}"))
        except Exception as error:
            failures.append(error)

    with progress(activity, len(missing)) as advance, ThreadPoolExecutor(respondent.concurrency) as pool:
        # The first goes alone, so that a wrong key or name costs one request.
        alone = missing[:1] if respondent.concurrency > 1 else missing
        try:
            for index in alone:
                fetch(index)
                advance(not failures)
            for _ in as_completed([pool.submit(fetch, index) for index in missing[len(alone) :]]):
                if failures:
                    break
                advance(1)
            if failures:
                raise failures[0]
        except BaseException:
            # Requests under way are paid for, so the pool waits for them, but for no others.
            pool.shutdown(wait=False, cancel_futures=True)
            respondent.close()
            raise
    return [replies[path] for path in paths]
