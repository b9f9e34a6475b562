"""`shengci tag`: files in, entities out."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

from typer import Option

from shengci.core.errors import ShengciError
from shengci.recognizer.entities import Method
from shengci.services.cli import inputs
from shengci.services.cli.options import Config

if TYPE_CHECKING:
    from shengci.recognizer.api import Recognizer
    from shengci.recognizer.entities import Entity, Stage

Format = Literal["table", "jsonl"]

Models = Annotated[
    list[str] | None,
    Option(help="general, org, music, commerce, or a file from `shengci train recognizer`. Repeatable."),
]
MethodName = Annotated[Method, Option(help="The most accurate, or the published one.")]
Without = Annotated[list[str] | None, Option(help="A stage of `paper` to leave out: rules, correction or unigram.")]
RulesFile = Annotated[Path | None, Option(help="For `paper`, your own copy of music_rules.tsv.")]
Dictionaries = Annotated[list[Path] | None, Option(metavar="DICT", help="A dictionary of terms to tag too.")]

_TEXTS_AT_ONCE = 5000
_CONTEXT = 12


def tag(
    files: inputs.Files,
    *,
    model: Models = None,
    method: MethodName = "best",
    without: Without = None,
    rules: RulesFile = None,
    lexicon: Dictionaries = None,
    format: Annotated[Format, Option(help="A row for each entity, or a line for each text.")] = "table",
    field: inputs.TextField = None,
    encoding: inputs.Encoding = None,
    skip_bad: inputs.SkipBad = False,
    channel: inputs.Channel = None,
    config: Config = None,
) -> None:
    """Print the entities in each text of FILES."""
    from shengci.services.files.reader import BadRow, expand, read_records
    from shengci.services.files.source import LONGEST_LINE
    from shengci.services.records.decoder import RecordDecoder
    from shengci.services.records.fields import NO_FIELD

    paths = expand(files)
    chosen = inputs.chosen_settings(config, channel, models=model, text_field=field, encoding=encoding)
    field, encoding = chosen.get("text_field"), chosen.get("encoding")
    unread = dict.fromkeys(("ts_field", "id_field", "author_field", "count_field"), NO_FIELD)
    decoder = RecordDecoder(text_field=field, **unread, zone=inputs.time_zone("UTC"), max_bytes=LONGEST_LINE)
    recognizer = load_recognizer(chosen.get("models"), method, without, rules, lexicon)
    printer = _Printer(format)
    texts: list[str] = []

    # Results that scroll by on the terminal are progress enough.
    with inputs.progress(shown=not sys.stdout.isatty()) as show:

        def flush() -> None:
            if texts:
                printer.print(texts, recognizer.tag_many(texts))
                texts.clear()
                show(f"Tagging: {printer.printed:,} texts")

        for path in paths:
            for record in read_records(path, decoder, encoding=encoding, on_wait=flush):
                if isinstance(record, BadRow):
                    flush()
                    inputs.report_bad_row(path, record, skip=skip_bad)
                    printer.print_gap(record.reason)
                    continue
                texts.append(record.text)
                if len(texts) == _TEXTS_AT_ONCE:
                    flush()
        flush()


def load_recognizer(
    models: Sequence[str] | None,
    method: Method,
    without: list[str] | None,
    rules: Path | None,
    lexicon: list[Path] | None,
) -> "Recognizer":
    if not models and not lexicon:
        raise ShengciError("Nothing to tag with; add --model general, org, music or commerce, or --lexicon DICT.")
    entries = inputs.dictionary_entries(lexicon)

    from shengci.recognizer.api import Recognizer

    stages = cast("list[Stage]", without or [])
    return Recognizer.load(*models or (), method=method, lexicon=entries, without=stages, rules=rules)


class _Printer:
    def __init__(self, format: Format) -> None:
        from shengci.services.tables import TerminalTable

        self.printed = 0
        self._table = TerminalTable(("text", "start", "end", "type", "entity", "context"))
        self._format = format

    def print(self, texts: Sequence[str], entities: Sequence[Sequence["Entity"]]) -> None:
        from shengci.services.tables import json_lines

        tagged = zip(texts, entities, strict=True)
        if self._format == "jsonl":
            self._write(json_lines([{"text": text, "entities": found} for text, found in tagged]))
        else:
            self._write(self._table.render(list(self._rows(tagged))))
        self.printed += len(texts)

    def print_gap(self, reason: str) -> None:
        """Keeps later lines level with their records."""
        from shengci.services.tables import json_lines

        if self._format == "jsonl":
            self._write(json_lines([{"text": None, "entities": [], "error": reason}]))
        self.printed += 1

    def _rows(self, tagged: Iterable[tuple[str, Sequence["Entity"]]]) -> Iterable[tuple[object, ...]]:
        for number, (text, found) in enumerate(tagged, self.printed + 1):
            for entity in found:
                context = text[max(entity.start - _CONTEXT, 0) : entity.end + _CONTEXT]
                yield number, entity.start, entity.end, entity.type, entity.text, context

    def _write(self, chunk: bytes) -> None:
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()
