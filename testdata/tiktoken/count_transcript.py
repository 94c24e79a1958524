"""Parses a transcript and counts its texts, tool inputs and tool outputs: the least that a compactor in Python must do."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import tiktoken

TEXTS = {"text", "content", "input", "arguments", "output", "error"}
# Only these lead to messages. The copies and the bookkeeping that hosts log beside them are passed over.
HOLDERS = {"messages", "message", "payload", "parts", "state", "tool_calls", "function", "content", "input", "output"}


def texts(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from texts(item)
    if not isinstance(value, dict) or value.get("type") in ("event_msg", "progress", "reasoning"):
        return
    for key, child in value.items():
        if key in TEXTS and isinstance(child, str):
            yield child
        elif key in ("input", "arguments") and isinstance(child, dict):
            yield json.dumps(child, ensure_ascii=False, separators=(",", ":"))
        elif key in HOLDERS:
            yield from texts(child)


path = Path(sys.argv[1])
with path.open("rb") as file:
    transcript = [json.loads(line) for line in file if line.strip()] if path.suffix == ".jsonl" else json.load(file)
encoding = tiktoken.get_encoding("cl100k_base")
print(sum(len(encoding.encode_ordinary(text)) for text in texts(transcript)))
