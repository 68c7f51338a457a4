"""Scripted subjects, which see only what is sent to them."""

import base64
import io
import json
import re
from pathlib import Path

import numpy as np
from PIL import Image


def completion(text, reason="stop"):
    return {"model": "mock-2", "choices": [{"message": {"content": text}, "finish_reason": reason}]}


def images(message):
    urls = [part["image_url"]["url"] for part in message["content"] if part["type"] == "image_url"]
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1])))) for url in urls]


def offered(message):
    return re.split(", | or ", message["content"][-1]["text"].rpartition(": ")[2].rstrip("."))


def match(image):
    """Solve match-to-sample from the pixels."""
    ink = image.min(axis=2) < 255
    top, left = (np.argwhere(part) for part in (ink[:64], ink[64:, :64]))
    return "left" if np.array_equal(top - top.min(0), left - left.min(0)) else "right"


def observer(body):
    return f"**{match(images(body['messages'][-1])[0]).capitalize()}**."


def first_offered(body):
    return offered(body["messages"][-1])[0]


def stored_tests(folder="out"):
    records = [json.loads(path.read_text()) for path in Path(folder).glob("runs/*/tests/*/test.json")]
    return {record["condition"]: record for record in records}
