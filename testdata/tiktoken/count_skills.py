"""Counts skills/*/SKILL.md under a root: the least that a stamp checker in Python must do."""

import sys
from pathlib import Path

import tiktoken

encoding = tiktoken.get_encoding("cl100k_base")
for path in sorted(Path(sys.argv[1]).glob("skills/*/SKILL.md")):
    print(len(encoding.encode_ordinary(path.read_text(encoding="utf-8"))), path)
