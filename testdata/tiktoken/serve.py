"""For each line of input, a JSON list of texts, prints their tokens and the nanoseconds that counting took."""

import json
import sys
import time

import tiktoken

encoding = tiktoken.get_encoding("cl100k_base")
for line in sys.stdin.buffer:
    texts: list[str] = json.loads(line)
    start = time.perf_counter_ns()
    count = sum(len(encoding.encode_ordinary(text)) for text in texts)
    print(count, time.perf_counter_ns() - start, flush=True)
