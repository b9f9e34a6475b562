"""The unknown words behind searches that found nothing, and whether the catalogue holds each."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC
from itertools import accumulate, groupby, pairwise
from typing import Literal, NamedTuple

import msgspec

from shengci.core.columns import is_missing
from shengci.core.errors import ShengciError
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import HAN, Batch, class_table, fold
from shengci.lexicon.segmentation import segment
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry
from shengci.miner.noise import is_never_a_candidate
from shengci.miner.queries.corrector import Correction, Corrector, corrected
from shengci.miner.queries.titles import TitleIndex
from shengci.miner.settings import Corpus, MiningSettings
from shengci.miner.trends.ranking import Vocabulary, Word
from shengci.recognizer.api import Recognizer
from shengci.recognizer.entities import UNTYPED_TERM, Entity
from shengci.services.archive.chunk_store import ChunkStore
from shengci.services.archive.loading import current_archive
from shengci.services.lexicon_store.decisions.aliases import Aliases
from shengci.services.lexicon_store.follower import LogFollower
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.records.decoder import Record
from shengci.services.search.fillers import without_long_fillers
from shengci.services.search.quantities import quantities_in
from shengci.services.search.title_follower import TitleFollower
from shengci.services.trends.reporting import Models, archive_of, lexicon_vocabulary, mined_words

_LONGEST_WORD, _LONGEST_QUERY, _QUERIES_SHOWN = 16, 100, 5
_FUNCTION_TAGS = "ucpryf"
"""How jieba's tags start for particles, conjunctions, prepositions, pronouns and words such as 上."""
_AMOUNT = re.compile(r"(\d[\d, ]*(?:\.\d*)?)[万千kw]?\+? ?[条个件]?")


Gap = Literal["dictionary", "range", "misspelling"]


class FailedWord(msgspec.Struct, gc=False):
    term: str
    type: str | None
    failed: int
    """The searches that it is blamed for."""
    searches: int
    """All that hold it."""
    gap: Gap | None
    """`dictionary` if the catalogue holds it, so that search should have found it; None if there is no telling."""
    in_catalogue: int | None
    queries: list[str]
    meant: str | None = None
    """The right word for a `misspelling`. `in_catalogue` then counts that word."""


class Catalogue(NamedTuple):
    vocabulary: Vocabulary
    supports: Callable[[list[str]], list[int]]
    corrector: Corrector
    is_partial: bool = False
    """Whether it has lost text, so that a word which it lacks may still be in the range."""


class _Slip(NamedTuple):
    typed: str
    meant: str
    type: str | None


class QueryLog(NamedTuple):
    searches: Counter[str]
    failed: Counter[str]
    has_hits: bool


def channel_catalogue(lexicon: Lexicon) -> Catalogue | None:
    """None for a channel that has read no text."""

    def supports(keys: list[str]) -> list[int]:
        # A tally also counts text that has left the archive.
        stored = lexicon.get(keys)
        with current_archive(lexicon.store, lexicon.channel) as (archive, _):
            return [
                max(tally.support, stored[key].counts.support if key in stored else 0)
                for key, tally in zip(keys, archive.tallies(keys, [0] * len(keys)), strict=True)
            ]

    chunks = ChunkStore(lexicon.store, lexicon.channel)
    state = chunks.state()
    # `partial` overlooks dropped texts with stray dates, but one of those may have held the word.
    has_lost_text = bool(state.partial or chunks.cut_days())
    if not state.size:
        return None
    # A name that has an alias is no slip, even if no title has it.
    snapshot = Snapshot(name for alias in Aliases(lexicon).active() for name in alias)
    corrector = Corrector(LogFollower(lexicon, lambda: snapshot).current(), TitleFollower(lexicon).step())
    return Catalogue(lexicon_vocabulary(lexicon), supports, corrector, has_lost_text)


def corpus_catalogue(corpus: Corpus, settings: MiningSettings, models: Models) -> Catalogue:
    archive, words = archive_of(corpus, settings, UTC), mined_words(corpus, settings, models, unless={})
    return Catalogue(
        lambda keys: {key: words[key] for key in keys if key in words},
        lambda keys: [tally.support for tally in archive.tallies(keys, [0] * len(keys))],
        Corrector(Snapshot(word.text for word in words.values() if word.state == "active"), TitleIndex(corpus.texts)),
    )


def query_log(records: Iterable[Record]) -> QueryLog:
    """A log that gives no hits at all is taken for a list of failed searches."""
    searches, failed, has_hits = Counter[str](), Counter[str](), False
    for record in records:
        query = " ".join(unicodedata.normalize("NFC", record.text).split())[:_LONGEST_QUERY]
        hits = "" if is_missing(record.id) else fold(record.id or "").strip()
        if not (amount := _AMOUNT.fullmatch(hits)) and hits:
            raise ShengciError(
                f"The hits of {query!r} are {hits[:40]!r}, no number: name their column with --hits-field."
            )
        if query and record.count:
            searches[query] += record.count
            has_hits |= bool(hits)
            if amount and not amount[1].strip("0., "):
                failed[query] += record.count
    return QueryLog(searches, failed if has_hits else searches, has_hits)


def failed_words(
    log: QueryLog, catalogue: Catalogue | None, settings: MiningSettings, models: Models
) -> list[FailedWord]:
    """The most failed first."""
    queries = sorted(log.failed, key=lambda query: (-log.failed[query], query))
    if not queries:
        return []
    known = set(map(fold, settings.known))
    words = mined_words(Corpus(list(log.searches)), settings, models, unless={})
    if catalogue:
        words |= catalogue.vocabulary(sorted({part for query in queries for part in _parts_of(fold(query))}))
    unwanted = known | {key for key, word in words.items() if word.state == "rejected"}
    lexicon = Snapshot(Entry(word.text, type=word.type) for word in words.values() if word.state != "rejected")
    tagger = Recognizer.load(*models, lexicon=lexicon)
    meant, slips = _misspellings(list(map(without_long_fillers, queries)), catalogue, known, tagger)
    found = [
        {
            key: word
            for word in some
            if (key := fold(word.text)) not in unwanted and not _is_in_a_quantity(word.text, query)
        }
        for query, some in zip(meant, _unknown_words(meant, lexicon, tagger), strict=True)
    ]
    right = {fold(slip.typed): slip.meant for some in slips for slip in some}
    keys = sorted({key for some in found for key in some} | set(map(fold, right.values())))
    supports = dict(zip(keys, catalogue.supports(keys), strict=True)) if catalogue else {}
    blamed: defaultdict[str, list[tuple[str, Word]]] = defaultdict(list)
    for query, some, own_slips in zip(queries, found, slips, strict=True):
        # One word that the catalogue lacks is cause enough, whatever stands beside it.
        lacking = {key: word for key, word in some.items() if supports.get(key) == 0 and key in fold(query)}
        lacking |= {fold(slip.typed): Word(slip.typed, slip.type) for slip in own_slips}
        for key, word in (lacking or some).items():
            blamed[key].append((query, word))
    searches = Counter[str]()
    for query, count in log.searches.items():
        searches.update(dict.fromkeys(blamed.keys() & _parts_of(fold(query)), count))
    rows = []
    for key, uses in blamed.items():
        failed, support = sum(log.failed[query] for query, _ in uses), supports.get(fold(right.get(key, key)))
        if not support and catalogue and catalogue.is_partial:
            support = None
        kind = next((word.type for _, word in uses if word.type), None)
        gap: Gap | None = None if support is None else "dictionary" if support else "range"
        gap, searched = "misspelling" if key in right else gap, max(searches[key], failed)
        shown = [query for query, _ in uses[:_QUERIES_SHOWN]]
        rows.append(FailedWord(uses[0][1].text, kind, failed, searched, gap, support, shown, right.get(key)))
    return sorted(rows, key=lambda row: (-row.failed, row.term))


def _is_in_a_quantity(part: str, query: str) -> bool:
    """Titles may write 三升 as 3L, so it is neither a slip nor a gap."""
    return any(part in query[start:end] for start, end, _ in quantities_in(fold(query)))


def _parts_of(key: str) -> set[str]:
    ends = range(2, _LONGEST_WORD + 1)
    return {key[start : start + size] for start in range(len(key)) for size in ends if start + size <= len(key)}


def _misspellings(
    queries: list[str], catalogue: Catalogue | None, known: set[str], tagger: Recognizer
) -> tuple[list[str], list[list[_Slip]]]:
    """Each query as it was meant, and its misspelt words. One that has a `known` word changed stays as it is."""
    meant, slips = list(queries), [list[_Slip]() for _ in queries]
    corrections = {
        number: [
            each for each in some if not _is_in_a_quantity(queries[number][each.start : each.end], queries[number])
        ]
        for number, some in enumerate(catalogue.corrector.correct(queries) if catalogue else ())
    }
    changed = {number: text for number, some in corrections.items() if (text := corrected(queries[number], some))}
    texts, terms = list(changed.values()), catalogue and catalogue.corrector.snapshot
    for number, text, entities, pieces in zip(
        changed, texts, tagger.tag_many(texts), segment(texts, terms), strict=True
    ):
        found = list(_slips_of(queries[number], text, corrections[number], entities, pieces))
        if not any(fold(slip.typed) in known for slip in found):
            meant[number], slips[number] = text, found
    return meant, slips


def _slips_of(
    query: str, meant: str, corrections: list[Correction], entities: list[Entity], pieces: list[str]
) -> Iterator[_Slip]:
    """The words of `meant` that hold a correction. A name is one word, and so are lone characters in a row."""
    typed_at, changes, grown, done = dict[int, int](), list[int](), 0, 0
    for start, end, text in [*corrections, Correction(len(query), len(query), "")]:
        typed_at |= {at + grown: at for at in range(done, start + 1)}
        changes.append(start + grown)
        grown, done = grown + len(text) - (end - start), end
    starts = list(accumulate(map(len, pieces), initial=0))
    is_lone = [len(piece) == 1 and class_table()[ord(piece)] == HAN for piece in pieces]
    inside = {start for start, pair in zip(starts[1:], pairwise(is_lone), strict=False) if all(pair)}
    inside |= {at for entity in entities for at in range(entity.start + 1, entity.end)}
    edges = (set(starts) - inside) | {edge for entity in entities for edge in (entity.start, entity.end)}
    types = {(entity.start, entity.end): entity.type for entity in entities if entity.type != UNTYPED_TERM}
    for start, end in pairwise(sorted(edges & typed_at.keys())):
        if any(start <= change < end for change in changes):
            yield _Slip(query[typed_at[start] : typed_at[end]], meant[start:end], types.get((start, end)))


def _unknown_words(queries: list[str], lexicon: Snapshot, tagger: Recognizer) -> list[list[Word]]:
    """Each query's terms and names; and where there are none, the runs that jieba leaves as single characters."""
    tagged = tagger.tag_many(queries)
    found = []
    for query, entities, pieces in zip(queries, tagged, segment(queries, lexicon), strict=True):
        in_names = {place for entity in entities for place in range(entity.start, entity.end)}
        unknown = [Word(entity.text, None if entity.type == UNTYPED_TERM else entity.type) for entity in entities]
        unknown += map(Word, _stray_runs(query, pieces, in_names))
        found.append(
            [
                word
                for word in unknown
                if 1 < len(word.text) <= _LONGEST_WORD and not is_never_a_candidate(fold(word.text))
            ]
        )
    texts = sorted({word.text for some in found for word in some})
    is_known = dict(zip(texts, base_dictionary().knows(texts).tolist(), strict=True))
    return [[word for word in some if not is_known[word.text]] for some in found]


def _stray_runs(query: str, pieces: Sequence[str], in_names: set[int]) -> list[str]:
    starts, dictionary = accumulate(map(len, pieces), initial=0), base_dictionary()
    tags = (dictionary.tag_names[tag] for tag in dictionary.tags[dictionary.table.get(Batch.of(pieces))].tolist())
    is_stray = (
        len(piece) == 1 and class_table()[ord(piece)] == HAN and start not in in_names and tag[0] not in _FUNCTION_TAGS
        for piece, tag, start in zip(pieces, tags, starts, strict=False)
    )
    runs = groupby(zip(pieces, is_stray, strict=True), lambda pair: pair[1])
    return ["".join(piece for piece, _ in run) for stray, run in runs if stray]
