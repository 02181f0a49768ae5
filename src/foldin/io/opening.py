"""Opens a file as a `Table`: decompresses it, decodes it, and calls its format's reader."""

import codecs
import math
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma, zlib, zstd
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer
import duckdb
import fastexcel

from foldin.core.errors import InvalidInput
from foldin.io.delimited import read_delimited
from foldin.io.formats import read_json, read_parquet, read_workbook
from foldin.io.layout import KnownName
from foldin.io.options import ReadOptions
from foldin.io.table import Table

_UNPACKERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
"""In order of preference: nearly anything is valid Windows-1252."""
_NOT_TEXT = (
    "this is not text in UTF-8, UTF-16 or Windows-1252. Name its --encoding, or give it the "
    "ending of its format (.gz, .zip, .xlsx, .parquet)"
)
_DAMAGE = (
    EOFError,
    NotImplementedError,  # a zip archive with an unusual compression
    RecursionError,
    UnicodeError,
    duckdb.Error,
    fastexcel.FastExcelError,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
    zstd.ZstdError,
)


@contextmanager
def open_table(path: Path, options: ReadOptions, is_known: KnownName) -> Iterator[Table]:
    """Read a file as a table. Errors, also those raised within the block, gain the file's name."""
    with tempfile.TemporaryDirectory(prefix="foldin-import-") as folder:
        try:
            yield _read(path, Path(folder), options, is_known)
        except InvalidInput as error:
            raise InvalidInput(f"{path}: {error}") from None
        except OSError as error:
            raise InvalidInput(f"{path}: {error.strerror or error}") from None
        except _DAMAGE as error:
            reason = re.sub(rf"{re.escape(folder)}.\w+", path.name, str(error).partition("\n")[0])
            raise InvalidInput(f"{path} cannot be read: {reason}") from None


def _read(path: Path, scratch: Path, options: ReadOptions, is_known: KnownName) -> Table:
    # Readers get a copy: a pipe can be read only once, and DuckDB takes `*` in a name as a pattern.
    plain = scratch / "plain"
    suffix = Path(_unpack(path, plain)).suffix.lower()
    if suffix in (".parquet", ".pq"):
        return read_parquet(plain)
    if suffix in _WORKBOOKS:
        return read_workbook(plain.rename(plain.with_suffix(suffix)), options.sheet, is_known)

    encoding = options.encoding or _encoding_of(plain)
    with plain.open(encoding=_codec(encoding)) as file:
        if "\0" in file.readline(4096):
            raise InvalidInput(_NOT_TEXT)
        file.seek(0)
        if suffix in (".json", ".jsonl", ".ndjson"):
            table = read_json(file, scratch, lines=suffix != ".json")
        else:
            table = read_delimited(file, scratch, options, is_known)
    table.form = f"{encoding}, {table.form}"
    return table


def _unpack(path: Path, target: Path) -> str:
    """Copy a file to `target`, decompressing it by its ending. Returns the inner file's name."""
    suffix = path.suffix.lower()
    with target.open("wb") as copy:
        if suffix != ".zip":
            with _UNPACKERS.get(suffix, open)(path, "rb") as file:
                shutil.copyfileobj(file, copy)
            return path.stem if suffix in _UNPACKERS else path.name
        with zipfile.ZipFile(path) as archive:
            member = _only_member(archive)
            with archive.open(member) as file:
                shutil.copyfileobj(file, copy)
            return member.filename


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        names = ", ".join(member.filename for member in members[:10]) or "no file"
        raise InvalidInput(f"the archive holds {names}. Unpack it, and import one file")
    if members[0].flag_bits & 1:
        raise InvalidInput("the archive has a password. Unpack it first")
    return members[0]


def _encoding_of(path: Path) -> str:
    # No threshold: a table of codes and symbols looks like noise to a test that is meant for prose.
    matches = charset_normalizer.from_path(
        path, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    possible = {name for match in matches for name in match.could_be_from_charset}
    if not possible:
        raise InvalidInput(_NOT_TEXT)
    return next(label for name, label in _ENCODINGS.items() if name in possible)


def _codec(encoding: str) -> str:
    """The codec for an encoding. For UTF-8 it is one that skips a byte-order mark."""
    try:
        "".encode(encoding)
    except LookupError:
        raise InvalidInput(f"--encoding: {encoding!r} is not known") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
