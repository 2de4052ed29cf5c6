"""The bytes of a file or of standard input, unpacked and as UTF-8, to be read in any order."""

import gzip
import io
import os
import sys
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, TypeAlias

from bayesrule.base import limits
from bayesrule.base.errors import InputError

_STEP = 1 << 16
_IN_MEMORY = 1 << 24
_FREE_EXPANSION = 50_000_000  # Bytes that any file may unpack to, however small it is.


@dataclass(frozen=True)
class OnDisk:
    path: Path
    size: int

    def read(self, start: int, stop: int) -> bytes:
        with self.path.open("rb") as file:
            if os.fstat(file.fileno()).st_size != self.size:
                raise InputError(f"{self.path} changed while it was being read. Run again.")
            file.seek(start)
            return file.read(stop - start)


class Spool:
    """Bytes made from another source, in memory or in a nameless file that cannot be left behind.

    It is pickled as its recipe, so a worker makes its own copy from the original.
    """

    def __init__(self, recipe: Callable[[], Iterable[bytes]]) -> None:
        self._recipe = recipe
        self._lock = threading.Lock()
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.size = sum(map(self._file.write, recipe()))

    def read(self, start: int, stop: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(stop - start)

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (self._recipe,)


Bytes: TypeAlias = OnDisk | Spool


def open_bytes(path: str, name: str) -> Bytes:
    """The content of `path`, which may be '-', a pipe or gzipped."""
    source: Bytes
    if path != "-" and Path(path).is_dir():
        raise InputError(f"{name} is a folder. Name the files in it, as in {Path(path, '*.csv')}.")
    if path != "-" and not Path(path).exists():
        raise InputError(f"There is no file {name}. Check its name and folder.")
    if is_pipe(path):
        source = Spool(partial(_streamed, path))
    else:
        source = OnDisk(Path(path).absolute(), Path(path).stat().st_size)
    return Spool(partial(_unpacked, source, name)) if source.read(0, 2) == b"\x1f\x8b" else source


def is_pipe(path: str) -> bool:
    return path == "-" or not Path(path).is_file()


def require_modest_expansion(packed: int, unpacked: int, name: str) -> None:
    if unpacked > max(_FREE_EXPANSION, packed * limits.EXPANSION):
        raise InputError(
            f"{name} unpacks to more than {limits.EXPANSION} times its size, which is the limit. "
            "If you trust it, save it as a plain CSV file."
        )


def as_utf8(source: Bytes, encoding: str | None, name: str) -> tuple[Bytes, str]:
    """The text in UTF-8 with no lone carriage returns, and the encoding that it came in."""
    encoding = encoding or _encoding(source, name)
    head = source.read(0, _STEP).rstrip(b"\r")
    if encoding in ("utf-8", "utf-8-sig") and head.count(b"\r") == head.count(b"\r\n"):
        return source, "utf-8"
    return Spool(partial(_recoded, source, encoding, name)), encoding


def _encoding(source: Bytes, name: str) -> str:
    # The detector is shown the first place that is not plain ASCII, however late it comes.
    telling = (i for i, step in enumerate(_steps(source)) if not step.isascii() or b"\0" in step)
    if (step := next(telling, None)) is None:
        return "utf-8"
    import chardet

    evidence = source.read(step * _STEP, (step + 3) * _STEP)
    found = chardet.detect(evidence, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    if found is None:
        raise InputError(
            f"{name} holds binary data. Give a CSV, xlsx or Parquet file, "
            "or if it is text, name its encoding with --encoding."
        )
    return found.lower()


def _steps(source: Bytes) -> Iterator[bytes]:
    return (source.read(start, start + _STEP) for start in range(0, source.size, _STEP))


class _Stream(io.RawIOBase):
    """A source as the file object that the standard library wants."""

    def __init__(self, source: Bytes) -> None:
        self._source, self._at = source, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.read(self._at, self._at + len(buffer))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


def _streamed(path: str) -> Iterator[bytes]:
    with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as stream:
        yield from iter(partial(stream.read, _STEP), b"")


def _unpacked(source: Bytes, name: str) -> Iterator[bytes]:
    try:
        with gzip.open(io.BufferedReader(_Stream(source), _STEP)) as stream:
            while data := stream.read(_STEP):
                require_modest_expansion(source.size, stream.tell(), name)
                yield data
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Get a new copy.") from None


def _recoded(source: Bytes, encoding: str, name: str) -> Iterator[bytes]:
    try:
        with io.TextIOWrapper(io.BufferedReader(_Stream(source), _STEP), encoding) as stream:
            while text := stream.read(_STEP):
                yield text.encode()
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8 or gbk.") from None
    except UnicodeError:
        raise InputError(f"{name} is not {encoding} text. Set --encoding.") from None
