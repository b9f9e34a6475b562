"""Tagging, segmenting and rewriting for many callers at once. Calls take turns, so a small one ends first.

The threads are this module's own: in an outage FastAPI's may all wait for Redis, and the IK file needs asyncio's.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby

import msgspec

from shengci.recognizer.api import CHARACTERS_AT_ONCE, in_batches

Work = Callable[[list[str]], Sequence[object]]

_LONG_BATCH = 4 * CHARACTERS_AT_ONCE


async def in_turns(name: str, texts: list[str], work: Work) -> msgspec.Raw:
    """A JSON array with each text's result. Calls with the same `name` share a thread."""
    parts: list[bytes] = []
    # Cutting a text could change its result, so long ones queue apart.
    for is_long, batches in groupby(in_batches(texts), lambda batch: sum(map(len, batch)) > _LONG_BATCH):
        queue = _queue(f"{name}, long texts" if is_long else name)
        parts += await queue.run(work, deque(batches))
    return msgspec.Raw(b"[%b]" % b",".join(parts))


class _Queue:
    """One thread, which goes on to the next call after each batch."""

    def __init__(self, name: str) -> None:
        self._thread = ThreadPoolExecutor(1, name)
        self._calls = 0

    async def run(self, work: Work, batches: deque[list[str]]) -> list[bytes]:
        """Each batch's results as JSON, without the brackets."""
        parts = []

        def take_turn() -> None:
            while batches:
                parts.append(msgspec.json.encode(work(batches.popleft()))[1:-1])
                if self._calls > 1:
                    return

        self._calls += 1
        try:
            while batches:
                await asyncio.get_running_loop().run_in_executor(self._thread, take_turn)
        finally:
            self._calls -= 1
        return parts


_queue = cache(_Queue)
