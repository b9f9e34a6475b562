"""Users' labelled text: JSON or JSON Lines with `entities`, or CoNLL columns with BIO, BIOES or BMES tags."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from shengci.core.corpora import Label, Labelled, checked_labels
from shengci.core.errors import ShengciError
from shengci.lexicon.corrections import CorrectedText
from shengci.services.files import documents
from shengci.services.files.source import open_source

_TAG = re.compile(r"O|([BIMESLU])[-_](\S+)")
_CONLL_COMMENT = re.compile(r"-DOCSTART-|# \w+ = ")

Line = tuple[int, str]


class _Record(msgspec.Struct):
    text: str
    entities: list[Label]


class _RecordWithTypes(_Record):
    types: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] | None = None


class _LineError(ValueError):
    pass


def read_labelled(path: Path, *, encoding: str | None = None) -> list[Labelled]:
    return [Labelled(each.text, list(each.entities)) for each in _read(path, encoding, _Record)]


def read_corrected(path: Path, *, encoding: str | None = None) -> list[CorrectedText]:
    """A JSON record may name the `types` that it is complete for, as those of `corrections list` do."""
    return _read(path, encoding, _RecordWithTypes)


def _read(path: Path, encoding: str | None, shape: type[_Record]) -> list[CorrectedText]:
    with open_source(path, encoding) as source:
        unit = "line"
        if documents.is_json_document(source):
            unit, texts = "item", _of_json(enumerate(map(json.dumps, documents.json_values(source)), 1), shape)
        else:
            lines = enumerate(source.sound_lines(), 1)
            texts = _of_json(lines, shape) if re.match(r'\s*\{\s*"', source.head) else _of_conll(lines)
        try:
            labelled = list(texts)
        except _LineError as error:
            raise ShengciError(f"{source.name}, {unit} {error.args[0]}: {error.args[1]}.") from None
    if not labelled:
        raise ShengciError(f"{source.name} is empty. Give JSON Lines with `text` and `entities`, or CoNLL BIO.")
    return _with_one_spelling_of_each_type(labelled)


def _with_one_spelling_of_each_type(texts: list[CorrectedText]) -> list[CorrectedText]:
    """Types that differ only in spaces, case or width are one, spelt as it most often is."""
    usual: dict[str, str] = {}
    types = {}
    for kind, _ in Counter(label.type for text in texts for label in text.entities).most_common():
        words = unicodedata.normalize("NFKC", kind).split()
        types[kind] = usual.setdefault("".join(words).casefold(), " ".join(kind.split()))
    return [
        CorrectedText(
            text.text,
            tuple(replace(each, type=types[each.type]) for each in text.entities),
            text.types and tuple(types.get(kind, kind) for kind in text.types),
        )
        for text in texts
    ]


def _of_json(lines: Iterable[Line], shape: type[_Record]) -> Iterator[CorrectedText]:
    # pandas writes an offset as 3.0, and some labelling tools as "3".
    decode = msgspec.json.Decoder(shape, strict=False).decode
    for number, line in lines:
        if not line.strip():
            continue
        try:
            record = decode(line)
        except msgspec.DecodeError as error:
            raise _LineError(number, f"{error}. A line has `text`, and `entities` with start, end and type") from None
        try:
            labels = checked_labels(record.text, record.entities)
        except ShengciError as error:
            raise _LineError(number, str(error)) from None
        yield CorrectedText(record.text, tuple(labels), record.types if isinstance(record, _RecordWithTypes) else None)


def _of_conll(lines: Iterable[Line]) -> Iterator[CorrectedText]:
    uncommented = (line for line in lines if not _CONLL_COMMENT.match(line[1]))
    for has_tokens, sentence in groupby(uncommented, lambda line: bool(line[1].strip())):
        if has_tokens:
            yield _sentence(sentence)


def _sentence(lines: Iterable[Line]) -> CorrectedText:
    tokens, size, labels, open_type = list[str](), 0, list[Label](), None
    for number, line in lines:
        columns = line.split()
        tag = _TAG.fullmatch(columns[-1])
        if not tag or (len(columns) == 1 and not line[0].isspace()):
            raise _LineError(number, "it is not a token and a tag such as B-brand, I-brand or O")
        token, (place, kind) = columns[0] if len(columns) > 1 else line[0], tag.groups()
        if kind:
            start = labels.pop().start if kind == open_type and place in "IMEL" else size
            labels.append(Label(start, size + len(token), kind))
        tokens.append(token)
        size, open_type = size + len(token), kind if kind and place in "BIM" else None
    return CorrectedText("".join(tokens), tuple(labels))
