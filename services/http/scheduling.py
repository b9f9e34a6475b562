"""Tagging and segmenting for many callers at once. Calls take turns batch by batch, so a small one ends first.

The threads are this module's own: in an outage FastAPI's may all wait for Redis, and the IK file needs asyncio's.
"""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import msgspec

from shengci.lexicon.segmentation import segment
from shengci.recognizer.api import CHARACTERS_AT_ONCE, Recognizer, in_batches
from shengci.services.http.channels import ServedChannel

Work = Callable[[list[str]], Sequence[object]]

_LONG_BATCH = 4 * CHARACTERS_AT_ONCE


async def entities(served: ServedChannel, texts: list[str]) -> msgspec.Raw:
    def tag_long(batch: list[str]) -> Sequence[object]:
        # `served.tag` would hold the channel's lock throughout.
        return Recognizer.load(*served.lexicon.channel.models, lexicon=served.snapshot).tag_many(batch)

    return await _in_turns(f"tag {served.name}", texts, served.tag, tag_long)


async def words(served: ServedChannel, texts: list[str]) -> msgspec.Raw:
    work = partial(segment, snapshot=served.snapshot)
    return await _in_turns(f"segment {served.name}", texts, work, work)


async def _in_turns(queue: str, texts: list[str], work: Work, long_work: Work) -> msgspec.Raw:
    """A JSON array with each text's result."""
    loop, parts = asyncio.get_running_loop(), []
    for batch in in_batches(texts):
        # Cutting a text could change its result, so long ones queue apart.
        is_long = sum(map(len, batch)) > _LONG_BATCH
        thread = _thread(f"{queue}, long texts" if is_long else queue)
        parts.append(await loop.run_in_executor(thread, _json_items, long_work if is_long else work, batch))
    return msgspec.Raw(b"[%b]" % b",".join(parts))


def _json_items(work: Work, batch: list[str]) -> bytes:
    return msgspec.json.encode(work(batch))[1:-1]


@cache
def _thread(queue: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, queue)
