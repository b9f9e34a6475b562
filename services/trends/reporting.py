"""Trend reports, from a channel's archive or straight from dated records."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date, datetime, time, tzinfo
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from shengci.discovery import DEFAULT_MODELS, discover
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import fold
from shengci.lexicon.personal import masked
from shengci.lexicon.terms import Entry, Term
from shengci.miner.rows import Row
from shengci.miner.settings import Corpus, MiningSettings
from shengci.miner.trends.archive import Archive
from shengci.miner.trends.chunks import chunks_of
from shengci.miner.trends.periods import MIX, Periods, TooLittleTextError
from shengci.miner.trends.ranking import LEAST_SCORE, Mover, Vocabulary, Word, example_of, movers, ranked
from shengci.recognizer.api import Recognizer
from shengci.recognizer.entities import ATTRIBUTE_TYPES, BROADER_TYPES, COMMERCE_TYPES
from shengci.recognizer.model import Model, load_model
from shengci.recognizer.usage.measuring import first_distinct
from shengci.recognizer.voting import vote_types
from shengci.services.archive.loading import current_archive
from shengci.services.lexicon_store.imported import imported_entries, known_entries
from shengci.services.lexicon_store.indexes import listing
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.records.times import format_time
from shengci.services.settings import Settings
from shengci.services.trends.rows import CountedText, Question, Report, TextPage, Trend
from shengci.services.windows.mine_worker import mining_settings

Models = Sequence[str | Path]
Words = tuple[Vocabulary, Callable[[], Iterable[str]]]
"""The words beyond jieba's, and the keys to count even if a sample of the text lacks them."""

_ROWS_AT_ONCE = 50_000
_MOST_LINES_MINED, _MOST_LINES_TAGGED = 300_000, 10_000
_MOST_RECENT_TERMS, _MOST_RELATED = 5000, 5
_DAY = 86400
_TEXT_MARGIN = 100


def channel_report(lexicon: Lexicon, question: Question, zone: tzinfo) -> Report:
    def words_of(periods: Periods) -> Words:
        def first_seen_within() -> Iterable[str]:
            start, stop = (datetime.combine(day, time(), zone).timestamp() for day in (periods.start, periods.end))
            index = lexicon.key(listing("newest", "active"))
            return map(bytes.decode, lexicon.redis.zrangebyscore(index, start, stop + _DAY, 0, _MOST_RECENT_TERMS))

        return lexicon_vocabulary(lexicon), first_seen_within

    with current_archive(lexicon.store, lexicon.channel) as (archive, is_partial):
        imported = partial(imported_entries, lexicon)
        return _report(archive, question, words_of, imported, lexicon.channel.models, zone, is_partial)


def trend_texts(lexicon: Lexicon, question: Question, term: str, *, offset: int) -> TextPage:
    """A page of the texts that a row counts in its period, the newest first."""
    with current_archive(lexicon.store, lexicon.channel) as (archive, is_partial):
        containing, key = question.containing.strip(), fold(term)
        periods = Periods(archive, days=question.days, end=question.end, containing=containing, is_partial=is_partial)
        lines, places = periods.holding(key)
        texts = [
            CountedText(
                example_of(archive, key, line, place, _TEXT_MARGIN),
                date.fromordinal(archive.lines["day"][line]),
                int(periods.daily[line]),
            )
            for line, place in zip(*(each[offset:][: question.limit].tolist() for each in (lines, places)), strict=True)
        ]
        return TextPage(texts, len(lines), int(periods.daily[lines].sum()))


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
    known = {fold(text): Entry(text) for text in settings.known} | known_entries(dictionaries)

    def words_of(periods: Periods) -> Words:
        words = {key: Word(entry.text, entry.type) for key, entry in known.items()}
        # A short stretch shows its own new words best, and a long one those that are seldom used.
        for count in (periods.count, 1):
            lines = np.concatenate([periods.lines(number) for number in range(count)])[:_MOST_LINES_MINED]
            words |= mined_words(periods.archive.corpus(lines), settings, models, unless=words)
        return lambda keys: {key: words[key] for key in keys if key in words}, words.keys

    return _report(archive_of(corpus, settings, zone), question, words_of, lambda _: known, models, zone, False)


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
        known = known_entries(lexicon.channel.known)
        words = {key: Word(known[key].text, known[key].type) for key in keys if key in known}
        for key, stored in lexicon.get(keys).items():
            mined = stored.evidence and stored.evidence.term
            if stored.state != "candidate" or (mined and (mined.promoted or mined.score >= LEAST_SCORE)):
                words[key] = Word(stored.entry.text, stored.type, stored.state, stored.counts.first_seen)
        return words

    return vocabulary


def _report(
    archive: Archive,
    question: Question,
    words_of: Callable[[Periods], Words],
    imported_among: Callable[[list[str]], Collection[str]],
    models: Models,
    zone: tzinfo,
    is_partial: bool,
) -> Report:
    containing, lines = question.containing.strip(), archive.lines
    undated = archive.weight_of(np.flatnonzero(lines["kept"] & ~(lines["dated"] | lines["is_deleted"])))
    asked = Report(days=question.days, containing=containing, types=question.types, undated=undated)
    try:
        periods = Periods(archive, days=question.days, end=question.end, containing=containing, is_partial=is_partial)
    except TooLittleTextError as error:
        return replace(asked, notice=str(error), code=error.code, values=list(map(str, error.values)))
    moving = [
        mover
        for mover in _typed_movers(periods, *words_of(periods), list(map(load_model, models)))
        if mover.key not in fold(containing) and _is_of(mover.word.type, question.types)
    ]
    imported = imported_among([mover.key for mover in moving])
    for mover in moving:
        mover.is_imported = mover.key in imported
    counts: Counter[str] = Counter()
    trends = []
    for mover in ranked(moving, shop_types=COMMERCE_TYPES, attributes=set(ATTRIBUTE_TYPES) - set(question.types)):
        counts[mover.direction] += 1
        if question.limit is None or counts[mover.direction] <= question.limit:
            trends.append(_row(mover, zone, is_partial))
    return replace(
        asked,
        start=periods.start,
        end=periods.end,
        since=periods.since,
        texts=periods.texts[::-1].tolist(),
        totals={direction: counts[direction] for direction in ("new", "rising")},
        trends=trends,
    )


def _typed_movers(
    periods: Periods, vocabulary: Vocabulary, recent_keys: Callable[[], Iterable[str]], models: list[Model]
) -> list[Mover]:
    """A brand that only the recognizer knows, such as a Latin one, counts if the vote on its type confirms it."""
    brands = _tagged_brands(periods, models)
    unlisted = {key for key, is_known in zip(brands, base_dictionary().knows(brands), strict=True) if not is_known}

    def with_brands(keys: list[str]) -> dict[str, Word]:
        words = dict(vocabulary(keys))
        unlisted.difference_update(words)
        return words | {key: Word(key) for key in keys if key in unlisted}

    moving = movers(periods, with_brands, lambda: [*recent_keys(), *brands])
    untyped = [mover for mover in moving if not mover.word.type]
    terms = [Term(text=mover.word.text, examples=tuple(mover.examples)) for mover in untyped]
    for mover, kind in zip(untyped, vote_types(terms, models), strict=True):
        mover.word = mover.word._replace(type=kind)
    return [mover for mover in moving if mover.word.type == "brand" or mover.key not in unlisted]


def _tagged_brands(periods: Periods, models: list[Model]) -> list[str]:
    """The keys of those that recur in a sample of the period, which the order of arrival has no effect on."""
    lines = periods.lines(0)
    some = lines[np.argsort(periods.archive.lines["identity"][lines] * MIX)[:_MOST_LINES_TAGGED]]
    texts = first_distinct(periods.archive.corpus(some).texts)
    tagged = Recognizer(model for model in models if "brand" in model.types).tag_many(texts)
    counts = Counter(fold(each.text) for entities in tagged for each in entities if each.type == "brand")
    return sorted(key for key, count in counts.items() if count > 1 and len(key) > 1)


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
