"""The corpora that training and evaluation read: JSON Lines of texts, with the labels that each has."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import accumulate
from pathlib import Path

import msgspec
from msgspec.structs import replace

from shengci.core.errors import ShengciError
from shengci.core.json_lines import read_lines

_PERSON_TAG = "nr"
_FIRST_HELD_OUT_YEAR = 2023


class Label(msgspec.Struct, frozen=True, order=True, gc=False, omit_defaults=True):
    start: int
    end: int
    type: str = ""
    role: str = "main"
    """In a shop's title: `main` for the goods, `fits` for what they are made for, `part` for a part or a gift."""

    def of(self, text: str) -> str:
        return text[self.start : self.end]


def checked_labels(text: str, given: Iterable[Label]) -> list[Label]:
    """In order, and each once. The error's message is a clause, for the caller to say where."""
    labels, free_from = sorted(set(given)), 0
    for label in labels:
        named = f"the entity {label.type!r} from {label.start} to {label.end}"
        if not (0 <= label.start < label.end <= len(text) and label.type.strip()):
            raise ShengciError(f"{named} is not a typed span of the text; `end` is exclusive, in characters")
        if label.start < free_from or "\n" in label.of(text):
            raise ShengciError(f"{named} overlaps another entity or a line break; keep only outermost ones")
        free_from = label.end
    return labels


class Labelled(msgspec.Struct, frozen=True, gc=False):
    """A text with its entities, to train on and to score against."""

    text: str
    entities: list[Label] = []


class Example(msgspec.Struct, frozen=True):
    """A text with its labels for one or more of the teacher's tasks."""

    text: str
    labels: dict[str, list[Label]]
    unlabelled: tuple[str, ...] = ()
    """Types that its corpus does not label, and so may be in it unmarked."""


class CorpusLine(msgspec.Struct, gc=False):
    text: str
    ts: datetime | None = None
    type: str = ""
    brand: str = ""
    entities: list[Label] | None = None
    tokens: list[str | tuple[str, str | None]] | None = None

    def words(self) -> Iterator[Label]:
        """Typed by part of speech. People's Daily cuts a surname from its given name; here they are one word."""
        tokens = [(token, None) if isinstance(token, str) else token for token in self.tokens or ()]
        ends, start = accumulate(len(word) for word, _ in tokens), 0
        for index, ((word, tag), end) in enumerate(zip(tokens, ends, strict=True)):
            is_surname = tag == _PERSON_TAG and end - start == len(word) == 1
            if not (is_surname and index + 1 < len(tokens) and tokens[index + 1][1] == tag):
                yield Label(start, end, tag or "")
                start = end

    def labels(self, types: Mapping[str, str]) -> list[Label]:
        """Its entities and the words outside them, in order. Only those of `types` are kept, and are renamed by it."""
        entities = self.entities or []
        words = [word for word in self.words() if not any(each.start <= word.start < each.end for each in entities)]
        return [self._unquoted(each, types[each.type]) for each in sorted(entities + words) if each.type in types]

    def _unquoted(self, label: Label, kind: str) -> Label:
        """Without the 《》 that some corpora count as part of a title."""
        quoted = self.text[label.start] + self.text[label.end - 1] == "《》"
        return Label(label.start + quoted, label.end - quoted, kind)


class CatalogueLine(CorpusLine, rename={"text": "title"}):
    text: str


def read_corpus(path: Path) -> list[CorpusLine]:
    return read_lines(path, CorpusLine)


class Corpora:
    """A folder of NAME.jsonl.gz files, each read once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._records: dict[str, list[CorpusLine]] = {}

    def records(self, name: str) -> list[CorpusLine]:
        if name not in self._records:
            kind = CatalogueLine if name.startswith("catalogue_") else CorpusLine
            self._records[name] = read_lines(self.folder / f"{name}.jsonl.gz", kind)
        return self._records[name]

    def texts(self, name: str) -> list[str]:
        """Each distinct text once."""
        return list(dict.fromkeys(record.text for record in self.records(name)))

    def labelled(self, name: str, types: Mapping[str, str] | None = None) -> list[Labelled]:
        """The entities as the corpus has them; or with `types`, what `CorpusLine.labels` gives."""
        return [
            Labelled(line.text, line.labels(types) if types else line.entities or []) for line in self.records(name)
        ]

    def labelled_apart(self, name: str, path: Path) -> list[CorpusLine]:
        """Some lines of a corpus, with labels from a file of our own, which so holds none of the corpus's text.

        Each of its lines is a line's number, from 0, and then start:end:type or start:end:type:role for each entity.
        """
        lines = [line.split("\t") for line in path.read_text("utf-8").splitlines() if not line.startswith("#")]
        return [
            replace(
                self.records(name)[int(number)],
                entities=[Label(int(start), int(end), *rest) for start, end, *rest in (e.split(":") for e in entities)],
            )
            for number, *entities in lines
        ]

    def names(self, name: str, kind: str) -> list[str]:
        """The entries of one type in a list of names."""
        return [record.text for record in self.records(name) if record.type == kind]

    def new_names(self) -> dict[str, list[str]]:
        """By kind, the names that spread in hot_searches_2026. They are kept for scoring."""
        lines = (self.folder / "new_names_2026.tsv").read_text("utf-8").splitlines()
        return {kind: names for kind, *names in map(str.split, lines)}

    def held_out(self, name: str) -> list[str]:
        """The texts of a corpus that are kept for scoring."""
        records = self.records(name)
        if name == "hot_searches":
            return [record.text for record in records if record.ts and record.ts.year >= _FIRST_HELD_OUT_YEAR]
        return [record.text for record in (records[len(records) * 9 // 10 :] if name == "msra_train" else records)]
