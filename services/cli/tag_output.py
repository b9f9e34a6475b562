"""How `shengci tag` prints entities, and the columns that it keeps of their rows."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from shengci.core.columns import named, plain_name
from shengci.core.errors import ShengciError
from shengci.recognizer.entities import Entity
from shengci.services.cli.printing import print_chunks
from shengci.services.records.record import Record, listed
from shengci.services.tables import TableFormat, TerminalTable, json_lines, render

_CONTEXT = 12


class Printer:
    """`keep` names the columns to keep; with `keep_all`, each row's own are kept."""

    def __init__(self, format: TableFormat, keep: Sequence[str], *, keep_all: bool) -> None:
        self.printed = 0
        self.shows_fits = False
        self.keeps = bool(keep or keep_all)
        self._format, self._keep, self._keep_all = format, keep, keep_all
        self._kept: list[str] | None = None
        self._table: TerminalTable | None = None

    def print(self, records: Sequence[Record], entities: Sequence[Sequence[Entity]]) -> None:
        is_first = self._kept is None
        if self._kept is None:
            self._kept = self._columns_to_keep(records)
        rows = [self._kept_of(record, self._kept) for record in records] if self.keeps else [{}] * len(records)
        if self._format == "jsonl":
            self._print_objects(records, entities, rows)
        else:
            self._print_rows(list(self._rows(records, entities, rows)), self._kept, with_header=is_first)
        self.printed += len(records)

    def print_gap(self, reason: str) -> None:
        """Keeps later lines level with their records."""
        if self._format == "jsonl":
            print_chunks([json_lines([{"text": None, "entities": [], "error": reason}])])
        self.printed += 1

    def _columns_to_keep(self, records: Sequence[Record]) -> list[str]:
        names = list({name: None for record in records if self.keeps for name in _fields(record)})
        if self._keep_all:
            return names
        found = [[name] if name in names else named(names, [plain_name(name)]) for name in self._keep]
        if [] in found:
            missing = self._keep[found.index([])]
            raise ShengciError(f"There is no column {missing!r} to keep; choose among {listed(names)}.")
        return list(dict.fromkeys(each[0] for each in found))

    def _kept_of(self, record: Record, kept: list[str]) -> dict[str, Any]:
        fields = _fields(record)
        if self._keep_all and self._format == "jsonl":
            return fields
        if self._keep_all and (new := fields.keys() - kept):
            raise ShengciError(f"Only later rows have the column {min(new)!r}; use --keep, or --format jsonl.")
        return {name: fields.get(name) for name in kept}

    def _print_objects(
        self, records: Sequence[Record], entities: Sequence[Sequence[Entity]], rows: list[dict[str, Any]]
    ) -> None:
        objects = [{"text": record.text, "entities": found} for record, found in zip(records, entities, strict=True)]
        if self.keeps:
            # A field may hold half an emoji, which UTF-8 cannot.
            sound = json.loads(json.dumps(rows, ensure_ascii=False).encode(errors="replace"))
            objects = [each | {"row": row} for each, row in zip(objects, sound, strict=True)]
        print_chunks([json_lines(objects)])

    def _rows(
        self, records: Sequence[Record], entities: Sequence[Sequence[Entity]], rows: list[dict[str, Any]]
    ) -> Iterator[tuple[object, ...]]:
        for number, (record, found, row) in enumerate(zip(records, entities, rows, strict=True), self.printed + 1):
            for entity in found:
                context = record.text[max(entity.start - _CONTEXT, 0) : entity.end + _CONTEXT]
                fits = ["true" if entity.fits else None] * self.shows_fits
                yield *row.values(), number, entity.start, entity.end, entity.type, entity.text, context, *fits
            if self.keeps and not found and self._format != "table":
                yield *row.values(), number, *[None] * (5 + self.shows_fits)

    def _print_rows(self, rows: list[tuple[object, ...]], kept: list[str], *, with_header: bool) -> None:
        own = ("text" if self._format == "table" else "number", "start", "end", "type", "entity", "context")
        columns = [*kept, *(name + "_found" * (name in kept) for name in (*own, *["fits"] * self.shows_fits))]
        if self._format == "table":
            self._table = self._table or TerminalTable(columns)
            print_chunks([self._table.render(rows)])
        elif self._format == "tsv":
            print_chunks(render(columns, [columns] * with_header + [*rows], "tsv"))
        else:
            print_chunks(islice(render(columns, rows, "csv"), not with_header, None))


def _fields(record: Record) -> dict[str, Any]:
    return {"text": record.text} if record.fields is None else dict(record.fields)
