"""Reads the files at a path: one file, a folder or an archive. Nothing is unpacked to disk."""

import bz2
import gzip
import io
import json
import lzma
import os
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from respread.messages import RespreadError

LARGEST_FILE = 2 << 30
LARGEST_ARCHIVE = 32 << 30
MOST_ENTRIES = 250_000
MOST_EXPANSION = 500
ANY_EXPANSION_UP_TO = 256 << 20

RANCHERS_LOG = "bundleGenerationError.log"

_SUFFIXES = (".json", ".yaml", ".yml", RANCHERS_LOG.lower())
_CHUNK = 1 << 16
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh": bz2.open,
}
_DAMAGED = (
    EOFError,
    ValueError,
    OverflowError,
    NotImplementedError,
    RecursionError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


class File(NamedTuple):
    name: str
    text: str | None
    """None for a skipped file: one that is hidden, special, or not .json, .yaml or .yml."""
    is_named: bool = False
    """True if the user gave this file itself, and False if it is in a folder or an archive."""


def files_at(path: str) -> Iterator[File]:
    name = "stdin" if path == "-" else path
    try:
        if path == "-":
            yield from _in_stream(name, sys.stdin.buffer, _Limits(name, packed=None))
        elif Path(path).is_dir():
            yield from _in_folder(path)
        else:
            with Path(path).open("rb") as stream:
                yield from _in_stream(name, stream, _Limits(name, Path(path).stat().st_size))
    except OSError as error:
        cause = error.strerror or f"it is damaged: {error}"
        raise RespreadError(f"cannot read {error.filename or name}: {cause}") from None
    except _DAMAGED as error:
        raise RespreadError(f"cannot read {name}: it is damaged or cut short: {error}") from None


class _Limits:
    def __init__(self, name: str, packed: int | None) -> None:
        self._name, self.packed = name, packed
        self._entries = self._declared = 0

    def admit(self, size: int) -> None:
        """Counts one more entry of an archive or a folder, with the size that it declares.

        Raises if there are now too many entries, or their total size is too large.
        """
        self._entries, self._declared = self._entries + 1, self._declared + max(size, 0)
        if self._entries > MOST_ENTRIES:
            raise RespreadError(f"{self._name}: it has over {MOST_ENTRIES:,} entries")
        self.check(self._declared)

    def check(self, unpacked: int) -> None:
        if unpacked > LARGEST_ARCHIVE:
            raise RespreadError(f"{self._name}: it unpacks to over {LARGEST_ARCHIVE >> 30} GiB")
        if self.packed and unpacked > max(ANY_EXPANSION_UP_TO, self.packed * MOST_EXPANSION):
            raise RespreadError(f"{self._name}: it unpacks to over {MOST_EXPANSION} times its size")


class _Metered:
    """A stream that can be peeked at, and that enforces the size limits on the bytes actually
    read."""

    def __init__(self, stream: IO[bytes], limits: _Limits) -> None:
        self._stream, self._limits, self._count = stream, limits, 0
        self.start = stream.read(tarfile.BLOCKSIZE)
        self._unread = io.BytesIO(self.start)

    def read(self, size: int = _CHUNK) -> bytes:
        data = self._unread.read(size)
        data += self._stream.read(size - len(data))
        self._count += len(data)
        self._limits.check(self._count)
        return data


def _in_stream(name: str, raw: IO[bytes], limits: _Limits) -> Iterator[File]:
    stream: Any = _Metered(raw, limits)
    if stream.start.startswith(_ZIP):
        if not limits.packed:
            raise RespreadError(f"{name}: a zip file cannot be read from a pipe; give its path")
        yield from _in_zip(name, raw, limits)
        return
    size = limits.packed
    for magic, opener in _COMPRESSIONS.items():
        if stream.start.startswith(magic):
            stream, size = _Metered(opener(stream), limits), None
            break
    if stream.start[257:262] == b"ustar":
        yield from _in_tar(name, stream, limits)
    else:
        yield File(name, _text(name, size or 0, partial(nullcontext, stream)), is_named=True)


def _in_folder(path: str) -> Iterator[File]:
    def fail(error: OSError) -> None:
        raise error

    limits = _Limits(path, packed=None)
    for folder, folders, names in os.walk(path, onerror=fail):
        folders[:] = sorted(each for each in folders if not _is_hidden(each))
        for file in (Path(folder, name) for name in sorted(names)):
            limits.admit(0)
            if _may_hold_objects(file.name) and file.is_file():
                text = _text(str(file), file.stat().st_size, partial(file.open, "rb"))
                yield File(file.as_posix(), text)
            else:
                yield File(file.as_posix(), None)


def _in_zip(name: str, stream: IO[bytes], limits: _Limits) -> Iterator[File]:
    with zipfile.ZipFile(stream) as archive:
        for entry in archive.infolist():
            limits.admit(entry.file_size)
        for entry in archive.infolist():
            if entry.flag_bits & 1:
                raise RespreadError(f"{name}: it is encrypted; unpack it first")
            path = entry.filename.replace("\\", "/")  # As Windows PowerShell writes them.
            if not path.endswith("/"):
                yield _entry(name, path, entry.file_size, partial(archive.open, entry))


def _in_tar(name: str, stream: Any, limits: _Limits) -> Iterator[File]:
    with tarfile.open(fileobj=stream, mode="r|", bufsize=_CHUNK) as archive:
        for entry in archive:
            limits.admit(entry.size)
            if entry.isfile():
                yield _entry(name, entry.name, entry.size, partial(archive.extractfile, entry))
            elif not entry.isdir():
                yield File(f"{name}/{entry.name}", None)
        # tarfile treats any bad header as the end of the archive. A true end is two empty blocks.
        if not archive.fileobj or archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(512):
            raise tarfile.ReadError("the tar end-of-archive marker is missing")
    while stream.read():  # The checksum comes last.
        pass


def _entry(archive: str, path: str, size: int, open_it: Callable[[], Any]) -> File:
    name = f"{archive}/{path.removeprefix('./')}"
    return File(name, _text(name, size, open_it) if _may_hold_objects(path) else None)


def _may_hold_objects(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES) and not any(map(_is_hidden, PurePosixPath(path).parts))


def _is_hidden(part: str) -> bool:
    return part.startswith(".") and part != ".."


def _text(name: str, size: int, open_it: Callable[[], AbstractContextManager[Any]]) -> str:
    """Reads a whole file as text, and refuses one larger than LARGEST_FILE.

    It reads in chunks, as a single `read(LARGEST_FILE)` would reserve that much address space.
    """
    content = bytearray()
    with open_it() as stream:
        while max(size, len(content)) <= LARGEST_FILE and (chunk := stream.read(_CHUNK)):
            content += chunk
    if max(size, len(content)) > LARGEST_FILE:
        raise RespreadError(f"{name}: a file over {LARGEST_FILE >> 30} GiB is refused; split it")
    # All that matters in an object is ASCII, and the logs in a dump can hold any bytes.
    return content.decode(json.detect_encoding(content), errors="replace")
