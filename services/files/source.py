"""A file or a pipe, as bytes and as text."""

import codecs
import gzip
import io
import logging
import math
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path

import msgspec

from shengci.core.errors import ShengciError
from shengci.services.files.layout import FileLayout, Notice
from shengci.services.files.problems import problem

STDIN = Path("-")
LONGEST_LINE = 64 * 10**6
PARQUET_MAGIC = b"PAR1\x15"
UNDECODED = re.compile("[\ud800-\udfff]")
"""Each byte that the encoding does not allow is kept as a surrogate, so that only its row is lost."""

_BLOCK = 1 << 17
_HEAD = 1 << 16
_LONGEST_ASCII_HEAD = 1 << 22
_PAYLOAD_KEPT = 1 << 16
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARTS_OF_CHARACTERS = bytes(range(0x30, 0x100))
_FENCE = re.compile(r"^\ufeff?```[a-z]*$", re.MULTILINE)
_BIG5_READ_AS_GBK = re.compile("[\ue4c6-\ue765]")
_HAN = re.compile("[\u4e00-\u9fff]+")

log = logging.getLogger("shengci")


def _keep_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("shengci.keep", _keep_bytes)


def _is_big5(start: bytes, as_gbk: str) -> bool:
    """Nearly all of Big5 passes for GBK, but as characters that nobody writes."""
    from shengci.lexicon.folding import fold

    def everyday(text: str) -> int:
        return len("".join(_HAN.findall(fold(text))).encode("gb2312", "ignore"))

    return bool(_BIG5_READ_AS_GBK.search(as_gbk)) or everyday(start.decode("cp950", "ignore")) > everyday(as_gbk)


class BadRow(msgspec.Struct, gc=False):
    """A line or row that cannot be read, in a file whose other rows can."""

    position: str
    reason: str
    payload: bytes
    code: str = "row_unreadable"
    values: tuple[object, ...] = ()

    @classmethod
    def of(cls, position: str, cause: ShengciError, text: str) -> "BadRow":
        payload, line = text[:_PAYLOAD_KEPT].encode(errors="backslashreplace"), position.rpartition(" ")[2]
        return cls(position, str(cause), payload, cause.code or "row_unreadable", (line, *(cause.values or [cause])))


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


class InputFile:
    """Read once, through one of `whole`, `blocks`, `line_blocks` and `sound_lines`. `head` is the first lines,
    the last of which may be cut short.
    """

    def __init__(self, path: Path, stream: io.BufferedIOBase, encoding: str | None, on_wait: Callable[[], object]):
        self.name = name_of(path)
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        self._stream, self._given_encoding, self.on_wait = stream, encoding, on_wait
        self.path = path if path != STDIN and path.is_file() else None
        """None for a pipe, which cannot be read again."""
        self.is_packed = isinstance(stream, gzip.GzipFile)
        self.is_quiet = False
        self.layouts = [FileLayout()]
        """One for each sheet that has been begun."""
        self._size, self._most = 0, math.inf
        self._start = self._read_start(live=not self.path)
        self.is_parquet = self._start.startswith(PARQUET_MAGIC)
        self.is_binary_table = self.is_parquet or self._start.startswith(_WORKBOOK_MAGIC)
        head = "" if self.is_binary_table else self._checked_head()
        # What is copied from a chat comes between Markdown's fences.
        self._fenced = bool(_FENCE.match(head))
        self.head = _FENCE.sub("", head) if self._fenced else head
        self._damaged = False

    @cached_property
    def encoding(self) -> str:
        if self._given_encoding:
            return self._given_encoding
        if self._start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        cut_short = len(self._start) >= _HEAD or b"\n" in self._start
        sample = (self._start.rstrip(_PARTS_OF_CHARACTERS) if cut_short else b"") or self._start
        # A few words of UTF-8 often pass for GBK too, but GBK never passes for Chinese in UTF-8.
        if "\ufffd" not in (as_utf8 := sample.decode(errors="replace")) and _HAN.search(as_utf8):
            return "utf-8"
        from charset_normalizer import from_bytes

        # Titles full of symbols and emoji look like a mess to the detector, so no amount of mess rules a reading out.
        best = from_bytes(sample, cp_isolation=["utf_8", "gb18030"], threshold=100, preemptive_behaviour=False).best()
        return "gb18030" if best and best.encoding == "gb18030" else "utf-8"

    def _checked_head(self) -> str:
        try:
            head = self._decoder().decode(self._start[:_HEAD]).lstrip("\ufeff")
        except UnicodeError:
            raise self.error("encoding_wrong", self.encoding) from None
        if 2 * head.count("\0") > head.count("\n") or head.startswith("%PDF-"):
            raise self.error("encoding")
        if self.encoding == "gb18030" and not self._given_encoding and _is_big5(self._start[:_HEAD], head):
            raise self.error("encoding_unclear")
        return head

    @property
    def layout(self) -> FileLayout:
        return self.layouts[-1]

    def is_undecoded(self, texts: Iterable[str]) -> bool:
        """Whether a part of what has been read holds bytes that the encoding does not allow."""
        return self._damaged and any(map(UNDECODED.search, texts))

    def error(self, code: str, *values: object) -> ShengciError:
        return self.refusal(problem(code, *values), code=code, values=values)

    def refusal(self, cause: object, *, code: str | None = None, values: tuple[object, ...] = ()) -> ShengciError:
        return ShengciError(f"{self.name}: {cause}.", code=code, values=values)

    def note(self, code: str, *values: object) -> None:
        self.layout.notices.append(notice := Notice(code, list(map(str, values)), f"{problem(code, *values)}."))
        if not self.is_quiet:
            log.warning("%s: %s", self.name_with(self.layout), notice.detail)

    def name_with(self, layout: FileLayout) -> str:
        return self.name + f", sheet {layout.sheet!r}" * (len(self.layouts) > 1)

    def limit_size(self, most: int) -> None:
        """Refuse a larger file at once; a pipe or a packed file, as soon as it shows its size."""
        self._most = min(self._most, most)
        if (self.path.stat().st_size if self.path else 0) > self._most or self._size > self._most:
            raise self.error("file_size", int(self._most // 10**6))

    def whole(self, limit: int) -> bytes:
        self.limit_size(limit)
        return b"".join(self._byte_blocks())

    def blocks(self) -> Iterator[str]:
        """Text as it arrives, with every line end as a line feed."""
        decoder = self._decoder()
        for block in chain(self._byte_blocks(), [b""]):
            text = decoder.decode(block, final=not block)
            try:
                text.encode("utf-32-le")  # far quicker than a search
            except UnicodeEncodeError:
                self._damaged = True
            yield _FENCE.sub("", text) if self._fenced else text

    def line_blocks(self, longest: int) -> Iterator[list[str]]:
        """Whole lines, with no line ends. A line far over `longest` characters is cut, but is still over it."""
        pieces: list[str] = []
        pending = 0
        for block in self.blocks():
            *lines, rest = block.split("\n")
            if lines:
                lines[0] = "".join([*pieces, lines[0]])
                pieces, pending = [], 0
                # Files joined by `cat` have byte order marks inside.
                marked = "\ufeff" in block or lines[0].startswith("\ufeff")
                yield [line.lstrip("\ufeff") for line in lines] if marked else lines
            if pending <= longest:
                pieces.append(rest)
                pending += len(rest)
        # Some Windows tools end a file with Ctrl-Z.
        if last := "".join(pieces).lstrip("\ufeff").removesuffix("\x1a"):
            yield [last]

    def sound_lines(self) -> Iterator[str]:
        """For files in which any bad line is a fault of the whole."""
        for number, line in enumerate(chain.from_iterable(self.line_blocks(LONGEST_LINE)), 1):
            if len(line) > LONGEST_LINE:
                raise self.error("line_long", number, LONGEST_LINE)
            if self.is_undecoded([line]):
                raise self.error("encoding_bytes", number, self.encoding)
            yield line

    def _decoder(self) -> io.IncrementalNewlineDecoder:
        try:
            "\n".encode(self.encoding)
        except LookupError:
            raise self.error("encoding_unknown", self.encoding) from None
        return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self.encoding)("shengci.keep"), translate=True)

    def _read_start(self, *, live: bool) -> bytes:
        """Enough to tell the encoding and the format; from a pipe, no more than it takes to end a line."""
        start = b""
        while len(start) < (_LONGEST_ASCII_HEAD if start.isascii() else _HEAD) and not (live and b"\n" in start):
            if not (block := self._read()):
                break
            start += block
        return start

    def _byte_blocks(self) -> Iterator[bytes]:
        return chain([self._start] if self._start else [], iter(self._read, b""))

    def _read(self) -> bytes:
        self.on_wait()
        try:
            block = self._stream.read1(_BLOCK)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.error("gzip_damaged", error) from None
        self._size += len(block)
        if self._size > self._most:
            self.limit_size(int(self._most))
        return block


@contextmanager
def open_source(
    path: Path,
    encoding: str | None,
    on_wait: Callable[[], object] = lambda: None,
    layouts: list[FileLayout] | None = None,
) -> Iterator[InputFile]:
    """If `layouts` is given, it is filled as the file is read, and nothing is logged."""
    with ExitStack() as stack:
        # Not sys.stdin: a thread that waits on it holds its lock, and Python aborts if that is so at exit.
        raw = stack.enter_context(open(0 if path == STDIN else path, "rb", closefd=path != STDIN))
        packed = raw.peek(2).startswith(b"\x1f\x8b")
        source = InputFile(path, stack.enter_context(gzip.GzipFile(fileobj=raw)) if packed else raw, encoding, on_wait)
        if layouts is not None:
            layouts += source.layouts
            source.layouts, source.is_quiet = layouts, True
        yield source
