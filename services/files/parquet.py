"""Parquet files as rows of cells."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from shengci.services.files.source import InputFile

MAX_PIPED_BYTES = 1000 * 10**6
MAX_ROW_BYTES = 64 * 10**6

_ROWS_AT_ONCE, _BYTES_AT_ONCE = 2048, 8 * 10**6
_ROWS_WITH_LISTS_AT_ONCE = 32
"""A list of equal values takes next to no room in the file, so sizes say nothing of it."""
_BYTES_IN_CELL = 8
_USUAL_PACKING = 64
"""How many times its size in the file a row group may take in memory while it is read."""
_BUFFER_BYTES = 1 << 20


def rows(source: InputFile) -> Iterator[Sequence[object]]:
    """The columns' names, and then each row. A null is empty, and a struct's members are columns such as item.title."""
    for some in _rows_in_batches(source):
        yield from some
        # Whoever holds the rows can now pass them on, as before each read of any other file.
        source.on_wait()


def _rows_in_batches(source: InputFile) -> Iterator[Iterable[Sequence[object]]]:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise source.refusal("reading Parquet needs PyArrow: pip install pyarrow") from None

    on_disk = None if source.is_packed else source.path
    with on_disk.open("rb") if on_disk else io.BytesIO(source.whole(MAX_PIPED_BYTES)) as content:
        file_size = content.seek(0, io.SEEK_END)
        try:
            file = ParquetFile(content, buffer_size=_BUFFER_BYTES, pre_buffer=False, coerce_int96_timestamp_unit="ms")
            # Hive and Spark write times as INT96, which is in UTC but does not say so.
            in_utc = {column.path for column in file.schema if column.physical_type == "INT96"}
            yield [names := _flat(file.schema_arrow.empty_table()).column_names]
            for batches in _batches(file, file_size, source):
                columns = _flat(pyarrow.Table.from_batches(batches)).columns
                yield zip(*map(_cells, columns, [name in in_utc for name in names]), strict=True)
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            cause = str(error).partition("\n")[0][:200]
            raise source.refusal(f"this Parquet file cannot be read ({cause!r}); copy or export it again") from None


def _batches(file: Any, file_size: int, source: InputFile) -> Iterator[list[Any]]:
    """A few megabytes at a time, however long the rows are."""
    gathered, count, size = [], 0, 0
    for group, safe_rows in enumerate(_safe_rows(file, file_size, source)):
        for batch in file.iter_batches(safe_rows, [group], use_threads=False):
            gathered.append(batch)
            count += len(batch)
            size += batch.get_total_buffer_size() + _BYTES_IN_CELL * len(batch) * batch.num_columns
            if count >= _ROWS_AT_ONCE or size >= _BYTES_AT_ONCE:
                yield gathered
                gathered, count, size = [], 0, 0
    if gathered:
        yield gathered


def _safe_rows(file: Any, file_size: int, source: InputFile) -> Iterator[int]:
    """For each row group, how many rows to decode at once.

    A value that repeats is stored once, so any row may be as large as its whole group. The sizes of single columns
    would give a closer bound, but PyArrow aborts the process if it is asked for a damaged one.
    """
    groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
    sizes = [max(group.total_byte_size, 1) for group in groups]
    room = _BYTES_AT_ONCE + _USUAL_PACKING * file_size * max(sizes, default=0) // max(sum(sizes), 1)
    has_lists = any(column.max_repetition_level for column in file.schema)
    for group, size in zip(groups, sizes, strict=True):
        if (usual_row := size // max(group.num_rows, 1)) > MAX_ROW_BYTES:
            raise source.refusal(
                f"its rows unpack to {usual_row // 10**6:,} MB each, over {MAX_ROW_BYTES // 10**6} MB; split them"
            )
        yield min(max(room // size, 1), _ROWS_WITH_LISTS_AT_ONCE if has_lists else _ROWS_AT_ONCE)


def _flat(table: Any) -> Any:
    return table if (flatter := table.flatten()).column_names == table.column_names else _flat(flatter)


def _cells(column: Any, is_utc: bool) -> list[Any]:
    from pyarrow import ArrowNotImplementedError, timestamp, types

    if is_utc and types.is_timestamp(column.type):
        column = column.cast(timestamp(column.type.unit, "UTC"))
    # As text, a large float would have an exponent. Hive writes text as bytes.
    if not (types.is_floating(column.type) or "binary" in str(column.type)):
        try:
            return list(column.cast("string").fill_null("").to_pylist())
        except ArrowNotImplementedError:
            pass
    return list(map(_cell, column.to_pylist()))


def _cell(value: object) -> object:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None or value != value else value
