"""Finding words in text that keeps growing, at a cost that follows their mentions and not the text's size.

Each position links to the previous one that starts with the same two characters: a hash chain, as in zlib. Adding a
text touches nothing older, and a search runs from the newest text back to where it last stopped.
"""

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.core.lanes import prefetch
from shengci.lexicon.folding import LETTER
from shengci.lexicon.prefixes import extend

Codes = NDArray[np.uint32]

_BUCKETS = 1 << 20
_HEAD, _LENGTH = range(2)
_KEY, _OFFSET, _PLACE = range(3)


def empty_chains() -> NDArray[np.int32]:
    """For each chain, its newest position and its length."""
    return np.zeros((_BUCKETS, 2), np.int32)


@kernel
def link_places(codes: Codes, start: int, folding: Codes, chains: NDArray[np.int32], links: NDArray[np.int32]) -> None:
    for place in range(start, len(codes) - 1):
        bucket = _bucket(folding[codes[place]], folding[codes[place + 1]])
        links[place], chains[bucket, _HEAD] = chains[bucket, _HEAD], place
        chains[bucket, _LENGTH] += 1


@kernel
def find_keys(
    keys: Codes,
    key_starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    codes: Codes,
    folding: Codes,
    classes: NDArray[np.uint8],
    chains: NDArray[np.int32],
    links: NDArray[np.int32],
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The bounds of each key's occurrences, and where they start: from the last, back to the key's place in `stops`."""
    walks, walking = _shortest_chains(keys, key_starts, len(codes), chains), len(stops)
    found, count = np.empty((2 * walking, 2), np.int32), 0
    # Each step along a chain waits for memory. So the keys take a step each in turn, and many wait at once.
    while walking:
        if count + walking > len(found):
            found = np.concatenate((found, found))
        unfinished = 0
        for walk in range(walking):
            key, offset, place = walks[walk, _KEY], walks[walk, _OFFSET], walks[walk, _PLACE]
            if place - offset < stops[key]:
                continue
            first, size = key_starts[key], key_starts[key + 1] - 1 - key_starts[key]
            earlier = links[place] if size > 1 else place - 1
            prefetch(links, earlier)
            prefetch(codes, earlier - offset)
            walks[unfinished, _KEY], walks[unfinished, _OFFSET], walks[unfinished, _PLACE] = key, offset, earlier
            unfinished += 1
            if is_at(keys, first, size, place - offset, codes, folding, classes):
                found[count, 0], found[count, 1] = key, place - offset
                count += 1
        walking = unfinished
    return _by_key(found[:count], len(stops))


@inlined
def is_at(
    keys: Codes, first: int, size: int, start: int, codes: Codes, folding: Codes, classes: NDArray[np.uint8]
) -> bool:
    """Whether a stretch of `keys` is there, and not inside a longer run of letters or digits."""
    matched = 0
    while matched < size and start + size < len(codes) and folding[codes[start + matched]] == keys[first + matched]:
        matched += 1
    if matched < size:
        return False
    left, right = classes[keys[first]], classes[keys[first + size - 1]]
    return not (
        (left >= LETTER and left == classes[folding[codes[start - 1]]])
        or (right >= LETTER and right == classes[folding[codes[start + size]]])
    )


@inlined
def _bucket(first: np.uint32, second: np.uint32) -> np.uint64:
    return extend(np.uint64(first) << np.uint64(32), second) & np.uint64(_BUCKETS - 1)


@kernel
def _shortest_chains(
    keys: Codes, key_starts: NDArray[np.int64], length: int, chains: NDArray[np.int32]
) -> NDArray[np.int64]:
    """Each key, the offset of its rarest pair, and that chain's head. A key of one character tries every place."""
    walks = np.zeros((len(key_starts) - 1, 3), np.int64)
    for key in range(len(walks)):
        first, stop, shortest = key_starts[key], key_starts[key + 1] - 1, length
        walks[key, _KEY], walks[key, _PLACE] = key, length - 2 if stop > first else 0
        for at in range(first, stop - 1):
            bucket = _bucket(keys[at], keys[at + 1])
            if chains[bucket, _LENGTH] < shortest:
                shortest = chains[bucket, _LENGTH]
                walks[key, _OFFSET], walks[key, _PLACE] = at - first, chains[bucket, _HEAD]
    return walks


@kernel
def _by_key(found: NDArray[np.int32], keys: int) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    bounds = np.zeros(keys + 1, np.int64)
    for row in range(len(found)):
        bounds[found[row, 0] + 1] += 1
    bounds = np.cumsum(bounds)
    starts, filled = np.empty(len(found), np.int32), bounds.copy()
    for row in range(len(found)):
        starts[filled[found[row, 0]]] = found[row, 1]
        filled[found[row, 0]] += 1
    return bounds, starts
