"""Opens a file as a `Table`: decompresses it, decodes it, and calls its format's reader."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma, zlib, zstd
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import fastexcel

from foldin.core.errors import InvalidInput
from foldin.io.delimited import read_delimited
from foldin.io.encodings import codec_for, encoding_of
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
_NOT_TEXT = (
    "this is not text in an encoding that foldin can tell. Name its --encoding, such as cp1252, "
    "cp1251, gbk, big5, shift_jis or cp949, or give it the ending of its format "
    "(.gz, .zst, .zip, .xlsx, .parquet)"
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

    encoding = options.encoding or encoding_of(plain)
    if not encoding:
        raise InvalidInput(_NOT_TEXT)
    with plain.open(encoding=codec_for(encoding)) as file:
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
