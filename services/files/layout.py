"""How a file was read, for a person to check: what each column holds and is used for, and what was passed over."""

from typing import Literal

import msgspec

from shengci.core.columns import DateOrder, Holds, Role
from shengci.core.errors import ShengciError

_NAMES_SHOWN = 8
_WITHOUT_COLUMNS = {"page": "each block", "subtitles": "each subtitle", "json": "each row of a change feed"}
"""Other JSON objects are judged as a table, and so have columns."""


class Notice(msgspec.Struct):
    code: str
    values: list[str]
    detail: str


class ShownColumn(msgspec.Struct):
    name: str
    holds: Holds
    role: Role | None = None


class FileLayout(msgspec.Struct):
    """Of a file, or of one sheet. `rows` are its first few, and the counts are of all. If it is unclear which column
    to read, there is a `question`.
    """

    sheet: str = ""
    format: Literal["table", "json", "lines", "page", "subtitles"] = "lines"
    has_header: bool = False
    columns: list[ShownColumn] = []
    rows: list[list[str]] = []
    texts: int = 0
    empty: int = 0
    undated: int = 0
    unreadable: int = 0
    bad_rows: list[Notice] = []
    year: int | None = None
    date_order: DateOrder | None = None
    notices: list[Notice] = []
    question: Notice | None = None

    def ask(self, error: ShengciError) -> None:
        self.question = Notice(str(error.code), list(map(str, error.values)), str(error).partition(": ")[2])

    def names(self, role: Role | None) -> list[str]:
        return [column.name for column in self.columns if column.role == role]

    def describe(self, *, reads_times: bool = False) -> str:
        """Such as "text: 标题 and 正文; time: 笔记发布时间; 4 rows have no date"."""
        roles = dict.fromkeys(["text", "term", "time", *(column.role for column in self.columns)])
        parts = [f"{role}: {self._listed(names)}" for role in roles if role and (names := self.names(role))]
        if not self.columns:
            parts = [f"text: {_WITHOUT_COLUMNS.get(self.format, 'each line')}"]
        if unread := self.names(None):
            parts.append(f"not read: {self._listed(unread)}")
        if reads_times and self.undated == self.texts and not self.names("time"):
            parts.append("no time")
        counts = {"no date": self.undated * reads_times * ("no time" not in parts), "no text": self.empty}
        parts += [
            f"{count:,} {'rows have' if count > 1 else 'row has'} {lack}" for lack, count in counts.items() if count
        ]
        return "; ".join(parts + [f"{self.unreadable:,} could not be read"] * bool(self.unreadable))

    def _listed(self, names: list[str]) -> str:
        shown = [name[:40] if name.isprintable() else repr(name[:40]) for name in names[:_NAMES_SHOWN]]
        *first, last = shown + [f"{len(names) - _NAMES_SHOWN:,} more"] * (len(names) > _NAMES_SHOWN)
        return "column " * (not self.has_header) + (f"{', '.join(first)} and {last}" if first else last)
