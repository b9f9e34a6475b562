"""Scoring of discovered terms against labelled texts, and of how early a stream promoted emerging terms."""

import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache

import msgspec

from shengci.core.corpora import CorpusLine
from shengci.core.errors import ShengciError
from shengci.lexicon.dictionary import jieba_folder

LEAST_LABELLED = 3
EARLY_MENTIONS = 30
NEVER = 10**6

_HAN = re.compile("[一-鿿]")


class ListedChange(msgspec.Struct, gc=False):
    """A line of `shengci lexicon changes`."""

    term: str
    action: str
    ts: datetime


def labelled_strings(record: CorpusLine) -> set[str]:
    """A record's entities; in a set with segmentation only, its words."""
    if record.entities is not None:
        return {_plain(record.text[span.start : span.end]) for span in record.entities}
    return {_plain(token if isinstance(token, str) else token[0]) for token in record.tokens or ()}


def term_hits(
    ranked: Iterable[str], records: Iterable[CorpusLine], seen: Iterable[CorpusLine] = ()
) -> tuple[list[bool], int]:
    """Whether each ranked term that counts is right, and how many right terms there are.

    A right term has a Han character, is labelled in three or more distinct texts, and is neither in jieba's
    dictionary nor labelled in `seen`. Known words and strings labelled once or twice count neither way.
    """
    known = _jieba_words().union(*map(labelled_strings, seen))

    def counts(term: str) -> bool:
        return len(term) > 1 and term not in known and bool(_HAN.search(term))

    distinct = {record.text: record for record in records}.values()
    labelled = Counter(term for record in distinct for term in labelled_strings(record))
    gold = {term for term, texts in labelled.items() if texts >= LEAST_LABELLED and counts(term)}
    if not gold:
        raise ShengciError(
            f"No unknown word is labelled in {LEAST_LABELLED} or more texts. Give a set with `entities` or `tokens`."
        )
    terms = dict.fromkeys(map(_plain, ranked))
    return [term in gold for term in terms if counts(term) and (term in gold or term not in labelled)], len(gold)


def score_terms(
    ranked: Iterable[str], records: Iterable[CorpusLine], seen: Iterable[CorpusLine] = ()
) -> dict[str, float]:
    hits, gold = term_hits(ranked, records, seen)
    ranks = [rank for rank, hit in enumerate(hits, 1) if hit]
    return {
        "gold": gold,
        "listed": len(hits),
        "ap": sum(found / rank for found, rank in enumerate(ranks, 1)) / gold,
        "p_at_100": sum(hits[:100]) / 100,
        "best_f1": max((2 * found / (rank + gold) for found, rank in enumerate(ranks, 1)), default=0.0),
        "precision": len(ranks) / max(len(hits), 1),
        "recall": len(ranks) / gold,
    }


def score_emerging(
    changes: Iterable[ListedChange], terms: Sequence[str], stream: Iterable[CorpusLine]
) -> dict[str, float]:
    """How many distinct texts had mentioned each term before its promotion.

    A fragment is an active part of a listed term that hardly occurs outside it.
    """
    active: dict[str, float] = {}
    for change in changes:
        if change.action == "promoted":
            active.setdefault(_plain(change.term), change.ts.timestamp())
        elif change.action in ("retracted", "rejected"):
            active.pop(_plain(change.term), None)
    first_seen: dict[str, float] = {}
    for record in stream:
        if record.ts is None:
            raise ShengciError(f"The text {record.text[:30]!r} has no `ts`. Give the timed stream that was replayed.")
        first_seen.setdefault(_plain(record.text), record.ts.timestamp())
    if not terms:
        raise ShengciError("The list of emerging terms is empty. Give one term a line.")

    def mentions(term: str) -> list[float]:
        return [time for text, time in first_seen.items() if term in text]

    waits, fragments = [], set()
    for term in map(_plain, terms):
        times = mentions(term)
        waits.append(sum(time < active[term] for time in times) if term in active else NEVER)
        if waits[-1] < 2:
            raise ShengciError(f"{term} is promoted before its second mention. A change's `ts` must end its window.")
        parts = {term[start:end] for start in range(len(term)) for end in range(start + 2, len(term) + 1)} - {term}
        fragments |= {part for part in parts & active.keys() if len(times) >= 0.95 * len(mentions(part))}
    return {
        "terms": len(waits),
        "active": len(active),
        "found": sum(wait < NEVER for wait in waits) / len(waits),
        "found_early": sum(wait <= EARLY_MENTIONS for wait in waits) / len(waits),
        "median_mentions": statistics.median(waits),
        "fragments": len(fragments),
    }


def _plain(text: str) -> str:
    """Labels are compared by width and case only, so that the score does not rest on the miner's own folding."""
    return unicodedata.normalize("NFKC", text).lower().strip()


@cache
def _jieba_words() -> frozenset[str]:
    lines = (jieba_folder() / "dict.txt").read_text("utf-8").splitlines()
    return frozenset(_plain(line.split(" ")[0]) for line in lines)
