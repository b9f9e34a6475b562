"""A file or a pipe, as bytes and as text."""

import codecs
import gzip
import io
import logging
import math
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path

import msgspec
from charset_normalizer import from_bytes

from shengci.core.errors import ShengciError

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

    @classmethod
    def of(cls, position: str, reason: object, text: str) -> "BadRow":
        return cls(position, str(reason), text[:_PAYLOAD_KEPT].encode(errors="backslashreplace"))


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


class InputFile:
    """Read once, through one of `whole`, `blocks`, `line_blocks` and `lines`. `head` is the first lines, the last
    of which may be cut short.
    """

    def __init__(self, path: Path, stream: io.BufferedIOBase, encoding: str | None, on_wait: Callable[[], object]):
        self.name = name_of(path)
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        self._stream, self._given_encoding, self.on_wait = stream, encoding, on_wait
        self.path = path if path != STDIN and path.is_file() else None
        """None for a pipe, which cannot be read again."""
        self.is_packed = isinstance(stream, gzip.GzipFile)
        self.is_quiet = False
        self._size, self._most, self._over = 0, math.inf, ""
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
        # Titles full of symbols and emoji look like a mess to the detector, so no amount of mess rules a reading out.
        best = from_bytes(sample, cp_isolation=["utf_8", "gb18030"], threshold=100, preemptive_behaviour=False).best()
        return "gb18030" if best and best.encoding == "gb18030" else "utf-8"

    def _checked_head(self) -> str:
        try:
            head = self._decoder().decode(self._start[:_HEAD]).lstrip("\ufeff")
        except UnicodeError as error:
            raise self.error(f"this is not {self.encoding} ({error}); leave out --encoding, or name another") from None
        if 2 * head.count("\0") > head.count("\n") or head.startswith("%PDF-"):
            raise self.error("this is not text, or is UTF-16 with no byte order mark; for that, --encoding utf-16-le")
        if self.encoding == "gb18030" and not self._given_encoding and _is_big5(self._start[:_HEAD], head):
            raise self.error("this is not plainly UTF-8, GBK or UTF-16; name its encoding, as in --encoding big5")
        return head

    @property
    def undecoded_reason(self) -> str:
        return f"bytes that are not {self.encoding}; mend them, or name the file's encoding with --encoding"

    def is_undecoded(self, text: str) -> bool:
        """Whether a part of what has been read holds bytes that the encoding does not allow."""
        return self._damaged and bool(UNDECODED.search(text))

    def error(self, problem: object, code: str | None = None) -> ShengciError:
        return ShengciError(f"{self.name}: {problem}.", code=code)

    def note(self, remark: str) -> None:
        if not self.is_quiet:
            log.warning("%s: %s.", self.name, remark)

    def limit_size(self, most: int, remedy: str) -> None:
        """Refuse a larger file at once; a pipe or a packed file, as soon as it shows its size."""
        if most < self._most:
            self._most, self._over = most, f"over {most // 10**6} MB, {remedy}"
        if self.path and self.path.stat().st_size > self._most:
            raise self.error(self._over)

    def whole(self, limit: int) -> bytes:
        self.limit_size(limit, "the most for this kind of file; save it as CSV or text")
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

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(self.line_blocks(LONGEST_LINE))

    def sound_lines(self) -> Iterator[str]:
        """For files in which any bad line is a fault of the whole."""
        for number, line in enumerate(self.lines(), 1):
            if len(line) > LONGEST_LINE:
                raise self.error(f"line {number} is over {LONGEST_LINE:,} characters; split it")
            if self.is_undecoded(line):
                raise self.error(f"line {number} has {self.undecoded_reason}")
            yield line

    def _decoder(self) -> io.IncrementalNewlineDecoder:
        try:
            "\n".encode(self.encoding)
        except LookupError:
            raise ShengciError(f"There is no encoding {self.encoding!r}; try utf-8, gbk, big5 or utf-16.") from None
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
            raise self.error(f"the gzip data is damaged ({error}); copy the file again") from None
        self._size += len(block)
        if self._size > self._most:
            raise self.error(self._over)
        return block


@contextmanager
def open_source(path: Path, encoding: str | None, on_wait: Callable[[], object] = lambda: None) -> Iterator[InputFile]:
    with ExitStack() as stack:
        # Not sys.stdin: a thread that waits on it holds its lock, and Python aborts if that is so at exit.
        raw = stack.enter_context(open(0 if path == STDIN else path, "rb", closefd=path != STDIN))
        packed = raw.peek(2).startswith(b"\x1f\x8b")
        yield InputFile(path, stack.enter_context(gzip.GzipFile(fileobj=raw)) if packed else raw, encoding, on_wait)
