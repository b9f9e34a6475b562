"""`shengci.trends`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np

from shengci.core.errors import ShengciError
from shengci.core.frames import terms_of
from shengci.discovery import DEFAULT_MODELS, MAX_MEGABYTES
from shengci.miner.settings import Counting, MiningSettings
from shengci.services.client.remote import HttpLexicon
from shengci.services.defaults import DEFAULT_ZONE, time_zone
from shengci.services.files.reader import expand, read_records
from shengci.services.files.source import BadRow, name_of
from shengci.services.records.decoder import Layout, Record, RecordDecoder, UnreadableError, each
from shengci.services.records.fields import NO_FIELD
from shengci.services.records.rows import corpus_of_records
from shengci.services.trends.reporting import corpus_report
from shengci.services.trends.rows import DEFAULT_LIMIT, DEFAULT_PERIOD, Question, Report, Trend

Time = datetime | date | str | float | None
DatedTexts = Iterable[tuple[str, Time] | Mapping[str, Any]] | Path | str

_MISSING = ("None", "nan", "NaT", "<NA>")
_PAIR = Layout(text=0, ts=1, day=None, id=None, author=None, repeats=None)


class _Server(HttpLexicon):
    def report(self, question: Question) -> Report:
        asked = {"type": ",".join(question.types), "containing": question.containing, "limit": question.limit}
        ending = {"end": question.end} if question.end else {}
        return self._get("/trends", Report, period=f"{question.days}d", **asked, **ending)


def trends(
    source: DatedTexts,
    *,
    period: str = DEFAULT_PERIOD,
    end: date | str | None = None,
    types: Sequence[str] = (),
    containing: str = "",
    limit: int = DEFAULT_LIMIT,
    channel: str = "product",
    token: str | None = None,
    counting: Counting = "texts",
    known: Iterable[str] = (),
    models: Sequence[str | Path] = DEFAULT_MODELS,
    text_field: str | None = None,
    ts_field: str | None = None,
    zone: str = DEFAULT_ZONE,
) -> list[Trend]:
    """Find the words that are new or rising in a period, compared with the time before it.

    `counting` and the arguments after it are for records. A server uses its channel's settings.

    Args:
        source: A server's address, such as "http://127.0.0.1:8470". Or dated records: the path of a file, a
            DataFrame, dicts, or pairs of a text and its time.
        period: The whole days that the report is about, such as "7d" or "4w".
        end: The last day of the period, such as "2026-01-05". By default, the day of the newest text.
        types: Keep only words of these types, such as ["brand"]. By default, all.
        containing: Count only the texts that contain this word. "New" then means new among those texts.
        limit: The most new words to give, and also the most rising words. It may be up to 1,000.
        channel: For a server, the channel to ask.
        token: For a server, its token, if it has one.
        counting: "texts" counts a repeated text once a day. "messages" counts every repeat, which suits a search log.
        known: Your own words, beside jieba's. They can rise, but are never reported as new.
        models: The recognizers that give each word its type, by name or path.
        text_field: The column or key that holds the text. By default it is found by its name or its content.
        ts_field: The column or key that holds the time. By default it is found by its name.
        zone: The time zone in which days are counted, and of times that name no zone.

    Returns:
        A Trend for each word, the most striking first.

    Raises:
        ShengciError: There is no whole period of text before this one. The message says what is missing.
    """
    check_lists(types=types, known=known, models=models)
    question = Question.of(period, end, types, containing, limit)
    if isinstance(source, str) and "://" in source:
        report = _Server(source, channel, token).report(question)
    else:
        mining = MiningSettings(counting=counting, known=tuple(terms_of(known)))
        decoder = dated_decoder(counting, zone, text_field=text_field, ts_field=ts_field, id_field=NO_FIELD)
        corpus = corpus_of_records(records_of(source, decoder))
        report = corpus_report(corpus, question, mining, models, decoder.zone)
    if report.notice:
        raise ShengciError(report.notice)
    return report.trends


def check_lists(**lists: object) -> None:
    for name, value in lists.items():
        if isinstance(value, str):
            raise ShengciError(f"{name} is a single str; pass a list of strings.")


def dated_decoder(counting: Counting, zone: str, **fields: Any) -> RecordDecoder:
    count_field = None if counting == "messages" else NO_FIELD
    return RecordDecoder(**fields, count_field=count_field, zone=time_zone(zone), max_bytes=MAX_MEGABYTES * 10**6)


def records_of(source: Any, decoder: RecordDecoder) -> Iterator[Record]:
    """Of a file or a folder, a DataFrame, dicts or pairs."""
    records = _of_files(Path(source), decoder) if isinstance(source, str | Path) else _of_rows(source, decoder)
    return _within(records, decoder.max_bytes)


def _of_files(source: Path, decoder: RecordDecoder) -> Iterator[Record]:
    for path in expand([source]):
        for row in read_records(path, decoder):
            if isinstance(row, BadRow):
                raise ShengciError(f"{name_of(path)}, {row.position}: {row.reason}.")
            yield row


def _of_rows(rows: Any, decoder: RecordDecoder) -> Iterator[Record]:
    for number, row in enumerate(rows.to_dict("records") if hasattr(rows, "columns") else rows):
        try:
            if isinstance(row, Mapping):
                yield from each(decoder.mapping({str(name): _plain(cell) for name, cell in row.items()}))
            elif isinstance(row, tuple | list | np.ndarray) and len(row) == 2:
                yield decoder.record([_plain(row[0]), _plain(row[1])], _PAIR)
            else:
                raise UnreadableError("each must be a pair of a text and its time, or a dict")
        except UnreadableError as error:
            raise ShengciError(f"Record {number} is {row!r:.80}: {error}.") from None


def _plain(cell: object) -> object:
    """As a file would hold it."""
    if isinstance(cell, str | dict | list | bytes):
        return cell
    return None if (text := str(cell)) in _MISSING else text


def _within(records: Iterable[Record], room: int) -> Iterator[Record]:
    for record in records:
        if (room := room - len(record.text.encode())) < 0:
            raise ShengciError(f"The texts are over {MAX_MEGABYTES} MB; stream them with `shengci run`.")
        yield record
