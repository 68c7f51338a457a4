"""A model behind an OpenAI-compatible chat endpoint.

OpenAI's own client is not used: it retries when the quota is spent, and takes a host, a key and account
headers from variables that were meant for another server.
"""

import base64
import io
import os
import random
import re
import threading
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, urlsplit

import requests
from PIL import Image
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from cogrel._support.errors import CogrelError
from cogrel.subjects.vlm.messages import Part, Prompt, Reply, Turn
from cogrel.subjects.vlm.options import VlmOptions
from cogrel.subjects.vlm.truncation import TruncationCheck

KEY_VARIABLE = "COGREL_API_KEY"
_PATH = "/chat/completions"
_FIRST_WAIT, _LONGEST_BACKOFF, _LONGEST_WAIT = 0.5, 60, 600
_GUESSED_SECONDS = 3
# What servers give as `finish_reason`. Any other, such as `abort`, is their failure.
_FINISHED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
_CUT_SHORT = ("length", "max_tokens", "model_length", "repetition")
_FILTERED = re.compile(
    r"content_?filter|content_policy|policyviolation|safety|prohibited|recitation|blocklist|sensitive|refusal"
    r"|data_inspection"
)


class _TemporaryFailure(Exception):
    """A failure that waiting may cure."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Endpoint:
    def __init__(self, model: VlmOptions) -> None:
        self._model, self._url, self._key = model, _chat_url(model.url or ""), _key(model.key_variable)
        optional = {
            "temperature": model.temperature,
            "max_completion_tokens": model.max_tokens,
            "reasoning_effort": model.reasoning_effort,
        }
        self._fields = {"model": model.name} | {k: v for k, v in optional.items() if v is not None}
        self.identity: dict[str, Any] = {"url": self._url, **self._fields}
        self.concurrency = model.concurrency
        self._closed = threading.Event()
        # Ollama knows only this older name. A server that refuses it is not sent it again.
        self._older_limit = {"max_tokens": model.max_tokens} if model.max_tokens else {}
        self._truncation = TruncationCheck(self._url, self._ask)

    def seconds(self, prompt: Prompt) -> float:
        # To measure it would cost the user money.
        return _GUESSED_SECONDS / self.concurrency

    def fetch_weights(self) -> list[str]:
        return [f"Replies are asked of {urlsplit(self._url).netloc}, which that machine must reach."]

    def describe(self) -> dict[str, Any]:
        return {"device": urlsplit(self._url).netloc}

    def close(self) -> None:
        self._closed.set()

    def reply(self, prompt: Prompt) -> Reply:
        reply = self._ask(prompt)
        self._truncation.require_whole(prompt, reply)
        return reply

    def _ask(self, prompt: Prompt) -> Reply:
        body = self._fields | {"messages": [_message(turn) for turn in prompt.turns]}
        tries = 0
        while True:
            try:
                return self._post(body)
            except _TemporaryFailure as failure:
                backoff = min(_FIRST_WAIT * 2 ** min(tries, 20), _LONGEST_BACKOFF)
                tries += 1
                if failure.wait > _LONGEST_WAIT:
                    problem = f"{failure}, and asks for a wait of {failure.wait / 60:.0f} minutes"
                    raise self._error(problem, "Try again then.") from None
                # Retry-After is the least wait, and jitter keeps the threads from returning together.
                wait = failure.wait + backoff * random.SystemRandom().uniform(0.5, 1)
                if tries > self._model.retries or self._closed.wait(wait):
                    fix = "Check model.url and the server, or lower model.concurrency."
                    raise self._error(f"{failure} (tried {tries} time(s))", fix) from None

    def _post(self, body: dict[str, Any]) -> Reply:
        older_limit = self._older_limit
        try:
            # A redirect would take the key to a host that the user did not name.
            response = requests.post(
                self._url,
                json=body | older_limit,
                auth=self._sign,
                timeout=self._model.timeout,
                allow_redirects=False,
            )
        except requests.exceptions.SSLError:
            fix = "Check model.url, or name your lab's certificates in REQUESTS_CA_BUNDLE."
            raise self._error("has no certificate that can be verified", fix) from None
        except requests.Timeout:
            raise _TemporaryFailure(
                f"did not reply within model.timeout, {self._model.timeout:g} s"
            ) from None
        except requests.RequestException:
            raise _TemporaryFailure("cannot be reached, or broke the connection") from None
        if _was_filtered(response):
            return Reply(finished=False, finish_reason="content_filter", filtered=True)
        if older_limit and response.status_code in (400, 422):
            self._older_limit = {}
            return self._post(body)
        if response.status_code != 200:
            raise self._refusal(response)
        try:
            return self._read(response.json())
        except (ValueError, LookupError, TypeError, AttributeError):
            # This is the server's fault and not the model's answer, so it must not be scored.
            raise _TemporaryFailure(
                f"sent something other than a chat completion{self._quote(response)}"
            ) from None

    def _read(self, completion: dict[str, Any]) -> Reply:
        choice = completion["choices"][0]
        message, reason = choice.get("message") or {}, (choice.get("finish_reason") or "").lower()
        text = message.get("content") or message.get("refusal") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        if completion.get("error") or choice.get("error"):
            reason = "error"
        elif not reason and (text or (choice and not message)):
            # Some servers give no reason.
            reason = "stop"
        # Gemini leaves out the message that it has filtered.
        filtered = bool(_FILTERED.search(reason)) or (reason in _FINISHED and not message)
        if not (filtered or reason in _FINISHED + _CUT_SHORT):
            raise _TemporaryFailure(
                f"did not finish its reply (finish_reason {self._printable(reason)[:40]!r})"
            )
        tokens = (completion.get("usage") or {}).get("prompt_tokens")
        return Reply(
            text=self._printable(text),
            finished=reason in _FINISHED and not filtered,
            served_by=self._printable(completion.get("model") or ""),
            finish_reason=self._printable(reason),
            filtered=filtered,
            prompt_tokens=tokens if isinstance(tokens, int) else None,
        )

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # As `auth`, and not as a header, which a .netrc file would replace.
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
            # Azure's addresses.
            if "/openai/deployments/" in self._url or "?api-version=" in self._url:
                request.headers["api-key"] = self._key
        return request

    def _refusal(self, response: requests.Response) -> Exception:
        status = response.status_code
        problem = f"answered {status}{self._quote(response)}"
        if status == 402 or (status == 429 and "insufficient_quota" in response.text):
            return self._error(problem, "Its quota is spent. Add credit, or raise the account's limit.")
        if status in (408, 429) or status >= 500:
            with suppress(InvalidHeader, ValueError, OverflowError):
                return _TemporaryFailure(problem, _seconds_to_wait(response.headers.get("Retry-After", "0")))
            return _TemporaryFailure(problem)
        if status in (401, 403):
            state = "Check the key in" if self._key else "No key was sent. Put it in"
            name = self._model.key_variable or KEY_VARIABLE
            return self._error(problem, f"{state} the environment variable {name}.")
        if 300 <= status < 400:
            return self._error(problem, "Redirects are not followed. Give the final address as model.url.")
        return self._error(
            problem,
            f"Check that model.url is right (most end in /v1), and that '{self._model.name}' is a model "
            "there that takes images. Some models need model.temperature=null.",
        )

    def _quote(self, response: requests.Response) -> str:
        text = response.text
        with suppress(ValueError, LookupError, TypeError):
            text = str(response.json()["error"]["message"])
        text = "".join(filter(str.isprintable, " ".join(self._printable(text).split())))[:300]
        return f' ("{text}")' if text else ""

    def _printable(self, text: str) -> str:
        """Some servers repeat the key, and JSON can hold half of a character."""
        return (text.replace(self._key, "[key]") if self._key else text).encode(errors="replace").decode()

    def _error(self, problem: str, fix: str) -> CogrelError:
        return CogrelError(
            f"{self._url}: {problem}. {fix} The replies so far are kept, and will not be asked for again."
        )


def _was_filtered(response: requests.Response) -> bool:
    """Whether the server refused this one prompt for its content. Only codes count, and not their wording."""
    if response.status_code in (200, 400, 422, 451):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            error = response.json()["error"]
            codes = [error.get("code"), error.get("type"), (error.get("innererror") or {}).get("code")]
            return bool(_FILTERED.search(str(codes).lower()))
    return False


def _seconds_to_wait(header: str) -> float:
    return float(header) if re.fullmatch(r"\d+\.\d+", header) else Retry().parse_retry_after(header)


def _chat_url(url: str) -> str:
    # No message repeats the address, which may hold a secret.
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise CogrelError("The setting model.url is not an address such as http://localhost:8000/v1.")
    if "@" in parts.netloc or set(parse_qs(parts.query, keep_blank_values=True)) - {"api-version"}:
        raise CogrelError(
            "The setting model.url is stored with the results, so it may hold no password, and no query but "
            f"api-version. Put the key in the environment variable {KEY_VARIABLE}."
        )
    return parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH, fragment="").geturl()


def _key(variable: str | None) -> str:
    key = os.environ.get(variable or KEY_VARIABLE, "").strip()
    if variable and not key:
        # The value is not repeated, since it may be the key itself.
        raise CogrelError(
            "The environment variable that model.key_variable names is not set. Export the key in it, "
            "and give the variable's name without a $, as in model.key_variable=OPENAI_API_KEY."
        )
    if not re.fullmatch(r"[!-~]*", key):
        raise CogrelError(
            f"The key in {variable or KEY_VARIABLE} holds a space or an unusual character. Copy it again."
        )
    return key


def _message(turn: Turn) -> dict[str, Any]:
    # Not every server takes a list of parts from the assistant.
    content = turn.parts[0] if turn.role == "assistant" else [_part(part) for part in turn.parts]
    return {"role": turn.role, "content": content}


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    Image.fromarray(part).save(file := io.BytesIO(), "PNG")
    data = base64.b64encode(file.getvalue()).decode()
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
