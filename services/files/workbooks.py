"""The rows of each sheet of a workbook. Light to import, since the parser runs in a process of its own."""

import io
import zipfile
from collections.abc import Iterator
from itertools import chain, islice

import msgspec

from shengci.core.errors import ShengciError
from shengci.services.files.cells import NumberedRow, typed_rows
from shengci.services.files.confined import run_confined
from shengci.services.files.problems import problem

MAX_WORKBOOK_BYTES = 1000 * 10**6
"""Unpacked."""

_ROWS_AT_ONCE = 1000
_decode_sheets = msgspec.msgpack.Decoder(dict[str, list[msgspec.Raw]]).decode
_decode_rows = msgspec.msgpack.Decoder(list[NumberedRow]).decode


def unpacked_size(content: bytes) -> int:
    """Of a zip archive's members. Anything else counts as it is."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return len(content)


def sheets(content: bytes) -> dict[str, Iterator[NumberedRow]]:
    if (size := unpacked_size(content)) > MAX_WORKBOOK_BYTES:
        raise problem("file_size", MAX_WORKBOOK_BYTES // 10**6)
    try:
        packed = run_confined(_packed_sheets, content, size)
    except ShengciError as error:
        raise problem("workbook_damaged", error) from None
    return {name: chain.from_iterable(map(_decode_rows, parts)) for name, parts in _decode_sheets(packed).items()}


def _packed_sheets(content: bytes) -> bytes:
    """calamine holds a sheet as a full rectangle, so two cells in opposite corners need gigabytes."""
    from python_calamine import CalamineError, CalamineWorkbook

    packed: dict[str, list[msgspec.Raw]] = {}
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name)
            rows, packed[name] = typed_rows(sheet.iter_rows() if sheet.height else []), []
            while some := list(islice(rows, _ROWS_AT_ONCE)):
                packed[name].append(msgspec.Raw(msgspec.msgpack.encode(some)))
    except CalamineError as error:
        raise ShengciError(str(error)[:200]) from None
    return msgspec.msgpack.encode(packed)
