"""An agent on Anthropic's Messages API that compacts before every request.

It keeps tokenstamp's output as its history. Usage: python3 loop.py "Summarize this folder."
"""

import json
import os
import subprocess
import sys
import urllib.request
import uuid
from pathlib import Path
from typing import Any

URL = os.environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com") + "/v1/messages"
HEADERS = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01", "content-type": "application/json"}
SESSION = str(uuid.uuid4())  # one for each conversation, whose searches then find no other's text


def tokenstamp(*args: str, stdin: Any = None) -> Any:
    done = subprocess.run(["tokenstamp", *args], input=json.dumps(stdin).encode(), stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def read(name: str) -> str:
    """Returns a file of the current folder, or what a folder in it holds."""
    path = Path(name).resolve()
    path.relative_to(Path.cwd().resolve())  # raises for a path outside
    return "\n".join(sorted(os.listdir(path))) if path.is_dir() else path.read_text(encoding="utf-8")


def answer(call: dict[str, Any]) -> dict[str, Any]:
    if call["name"] == "recall":
        reply = tokenstamp("mcp", "call", stdin={"arguments": call["input"], "session": SESSION})
    else:
        try:
            reply = {"text": read(call["input"]["path"]), "isError": False}
        except (OSError, ValueError) as error:
            reply = {"text": str(error), "isError": True}
    return {"type": "tool_result", "tool_use_id": call["id"], "content": reply["text"], "is_error": reply["isError"]}


path_schema = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
request = {
    "model": "claude-opus-5-5",
    "max_tokens": 16000,
    "cache_control": {"type": "ephemeral"},
    "system": tokenstamp("mcp", "describe")["guidance"],
    "tools": [
        {"name": "read", "description": "Read a file, or list a folder.", "input_schema": path_schema},
        tokenstamp("mcp", "describe", "--format", "anthropic"),
    ],
    "messages": [{"role": "user", "content": sys.argv[1]}],
}

while True:
    request = tokenstamp("compact", "--emit", "native", "--trigger", "60000", "--session", SESSION, stdin=request)
    with urllib.request.urlopen(urllib.request.Request(URL, json.dumps(request).encode(), HEADERS)) as response:
        content = json.load(response)["content"]
    results = [answer(block) for block in content if block["type"] == "tool_use"]
    if not results:
        print("".join(block.get("text", "") for block in content))
        break
    request["messages"] += [{"role": "assistant", "content": content}, {"role": "user", "content": results}]
