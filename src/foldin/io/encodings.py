"""Names the encoding of a text file."""

import codecs
import math
from io import BytesIO
from pathlib import Path

import charset_normalizer

from foldin.core.errors import InvalidInput

_UNICODE = {"utf_8": "UTF-8", "utf_16": "UTF-16"}
_EAST_ASIAN = {"gb18030": "GB18030", "big5": "Big5", "cp932": "CP932", "cp949": "CP949"}
_CLEAN = 0.1
"""The share of noise below which a reading is plausible."""


def encoding_of(path: Path) -> str | None:
    """Unicode if the file is that, or else the encoding that reads best. None if unclear."""
    text = path.read_bytes()
    if text.isascii():
        return "UTF-8"
    if b"\0" not in text[:4096]:  # UTF-16 has such bytes, and cannot be split like this
        # Lines of ASCII say nothing, and would hide the few that do.
        text = b"".join(line for line in BytesIO(text) if not line.isascii())
    # No threshold: a table of codes and symbols looks like noise to a test that is meant for prose.
    matches = charset_normalizer.from_bytes(
        text,
        cp_isolation=[*_UNICODE, *_EAST_ASIAN, "cp1251", "cp1252"],
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    noise = {name: match.chaos for match in matches for name in match.could_be_from_charset}
    for name, label in _UNICODE.items():
        if name in noise:
            return label
    if noise.get("cp1252") == min(noise.values(), default=0):
        return "Windows-1252"
    clean = [name for name in noise if noise[name] < _CLEAN]
    return _EAST_ASIAN.get(clean[0]) if len(clean) == 1 else None


def codec_for(encoding: str) -> str:
    """The codec for an encoding. For UTF-8 it is one that skips a byte-order mark."""
    try:
        "".encode(encoding)
    except LookupError:
        raise InvalidInput(f"--encoding: {encoding!r} is not known") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
