"""Trend reports, from a channel's archive or straight from dated records."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime, time, tzinfo
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from shengci.discovery import DEFAULT_MODELS, discover
from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Term
from shengci.miner.personal import masked
from shengci.miner.rows import Row
from shengci.miner.settings import Corpus, MiningSettings
from shengci.miner.trends.archive import Archive
from shengci.miner.trends.chunks import chunks_of
from shengci.miner.trends.periods import Periods, TooLittleTextError
from shengci.miner.trends.ranking import LEAST_SCORE, Mover, Vocabulary, Word, movers, ranked
from shengci.recognizer.entities import BROADER_TYPES
from shengci.recognizer.model import load_model
from shengci.recognizer.voting import vote_types
from shengci.services.archive.loading import current_archive
from shengci.services.files.reader import read_dictionary
from shengci.services.lexicon_store.indexes import listing
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.records.times import format_time
from shengci.services.settings import Settings
from shengci.services.trends.rows import Question, Report, Trend
from shengci.services.windows.mine_worker import mining_settings

Models = Sequence[str | Path]

_ROWS_AT_ONCE = 50_000
_MOST_LINES_MINED = 300_000
_MOST_RECENT_TERMS, _MOST_RELATED = 5000, 5
_DAY = 86400


def channel_report(lexicon: Lexicon, question: Question, zone: tzinfo) -> Report:
    def find(periods: Periods) -> list[Mover]:
        def first_seen_within() -> Iterable[str]:
            start, stop = (datetime.combine(day, time(), zone).timestamp() for day in (periods.start, periods.end))
            index = lexicon.key(listing("newest", "active"))
            return map(bytes.decode, lexicon.redis.zrangebyscore(index, start, stop + _DAY, 0, _MOST_RECENT_TERMS))

        return movers(periods, lexicon_vocabulary(lexicon), first_seen_within)

    with current_archive(lexicon.store, lexicon.channel) as (archive, is_partial):
        return _report(archive, question, find, lexicon.channel.models, zone, is_partial)


def file_settings(settings: Settings) -> tuple[MiningSettings, Models]:
    """For files, as `shengci mine` reads them: a channel's models only if one is named."""
    channel, given = settings.for_channel(settings.channel), settings.without_defaults()
    models = channel.models if "channel" in given or "models" in given else DEFAULT_MODELS
    return mining_settings(channel, settings.threads), models


def corpus_report(
    corpus: Corpus,
    question: Question,
    settings: MiningSettings,
    models: Models,
    zone: tzinfo,
    dictionaries: tuple[Path, ...] = (),
) -> Report:
    """With no lexicon, the unknown words are mined from the texts. The `dictionaries` give known words their types."""

    def find(periods: Periods) -> list[Mover]:
        words = {fold(text): Word(text) for text in settings.known} | _known_words(dictionaries)
        # A short stretch shows its own new words best, and a long one those that are seldom used.
        for count in (periods.count, 1):
            lines = np.concatenate([periods.lines(number) for number in range(count)])[:_MOST_LINES_MINED]
            words |= mined_words(periods.archive.corpus(lines), settings, models, unless=words)
        return movers(periods, lambda keys: {key: words[key] for key in keys if key in words}, words.keys)

    return _report(archive_of(corpus, settings, zone), question, find, models, zone, False)


def archive_of(corpus: Corpus, settings: MiningSettings, zone: tzinfo) -> Archive:
    archive, now, size = Archive(settings.counting), datetime.now(zone).timestamp(), len(corpus.texts)
    times = (None if ts and ts > now + _DAY else ts for ts in corpus.times or [None] * size)
    columns = zip(times, corpus.texts, corpus.authors or [""] * size, corpus.counts or [1] * size, strict=True)
    plain, changes = corpus.feed or (size, ())

    def add(rows: Sequence[Row]) -> None:
        chunks = chunks_of(rows, zone)
        archive.extend(range(archive.serial + 1, archive.serial + 1 + len(chunks)), chunks)

    for start in range(0, plain, _ROWS_AT_ONCE):
        some = list(islice(columns, min(_ROWS_AT_ONCE, plain - start)))
        texts = masked([text for _, text, _, _ in some])
        rows = [
            Row(ts, text, author or "", count, arrived=now, from_file=True)
            for text, (ts, _, author, count) in zip(texts, some, strict=True)
        ]
        add(rows)
    for start in range(0, len(changes), _ROWS_AT_ONCE):
        add(changes[start : start + _ROWS_AT_ONCE])
    return archive


def mined_words(corpus: Corpus, settings: MiningSettings, models: Models, unless: dict[str, Word]) -> dict[str, Word]:
    """Those of `unless` that are typed or promoted stand."""
    found = {}
    for term in discover(corpus, settings, models=models, keep="plausible"):
        key, earlier = fold(term.text), unless.get(fold(term.text))
        if (term.promoted or term.score >= LEAST_SCORE) and not (
            earlier and earlier.type and earlier.state == "active"
        ):
            is_active = term.promoted or (earlier and earlier.state == "active")
            found[key] = Word(
                term.text, term.type or (earlier and earlier.type), "active" if is_active else "candidate"
            )
    return found


def lexicon_vocabulary(lexicon: Lexicon) -> Vocabulary:
    def vocabulary(keys: list[str]) -> dict[str, Word]:
        known = _known_words(lexicon.channel.known)
        words = {key: known[key] for key in keys if key in known}
        for key, stored in lexicon.get(keys).items():
            mined = stored.evidence and stored.evidence.term
            if stored.state != "candidate" or (mined and (mined.promoted or mined.score >= LEAST_SCORE)):
                words[key] = Word(stored.entry.text, stored.type, stored.state, stored.counts.first_seen)
        return words

    return vocabulary


@cache
def _known_words(paths: tuple[Path, ...]) -> dict[str, Word]:
    return {fold(entry.text): Word(entry.text, entry.type) for path in paths for entry in read_dictionary(path)}


def _report(
    archive: Archive,
    question: Question,
    find: Callable[[Periods], list[Mover]],
    models: Models,
    zone: tzinfo,
    is_partial: bool,
) -> Report:
    containing = question.containing.strip()
    try:
        periods = Periods(archive, days=question.days, end=question.end, containing=containing, is_partial=is_partial)
    except TooLittleTextError as error:
        return Report(days=question.days, containing=containing, notice=str(error))
    moving = [mover for mover in find(periods) if mover.key not in fold(containing)]
    _vote_on_untyped(moving, models)
    counts: Counter[str] = Counter()
    trends = []
    for mover in ranked([mover for mover in moving if _is_of(mover.word.type, question.types)]):
        counts[mover.direction] += 1
        if question.limit is None or counts[mover.direction] <= question.limit:
            trends.append(_row(mover, zone, is_partial))
    return Report(
        days=question.days,
        start=periods.start,
        end=periods.end,
        since=periods.since,
        texts=periods.texts[::-1].tolist(),
        containing=containing,
        trends=trends,
    )


def _vote_on_untyped(moving: list[Mover], models: Models) -> None:
    untyped = [mover for mover in moving if not mover.word.type]
    terms = [Term(text=mover.word.text, examples=tuple(mover.examples)) for mover in untyped]
    for mover, kind in zip(untyped, vote_types(terms, [load_model(name) for name in models]), strict=True):
        mover.word = mover.word._replace(type=kind)


def _is_of(kind: str | None, types: Collection[str]) -> bool:
    return not types or kind in types or BROADER_TYPES.get(kind or "") in types


def _row(mover: Mover, zone: tzinfo, is_partial: bool) -> Trend:
    return Trend(
        term=mover.word.text,
        trend=mover.direction,
        type=mover.word.type,
        now=mover.series[0],
        before=mover.series[1],
        series=mover.series[::-1],
        example=min(mover.examples, key=lambda example: (example.count("…"), example == mover.word.text)),
        related=mover.related[:_MOST_RELATED],
        support=mover.support,
        first_seen=format_time(mover.first_seen, zone),
        last_seen=format_time(mover.last_seen, zone),
        on_or_before=is_partial or mover.has_undated,
        score=round(mover.rise, 2),
        state=mover.word.state,
    )
