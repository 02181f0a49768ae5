"""Paging cursors.

A cursor encodes the items served so far, so workers keep no state and no page repeats an item.
"""

import base64
from itertools import accumulate, pairwise
from typing import Annotated

import msgspec
import numpy as np

from foldin.core.errors import InvalidInput
from foldin.core.numeric.arrays import Codes

MAX_DEPTH = 2_000
"""At up to four characters an item, this many fill the 8 kB that proxies allow a URL."""

_Gaps = Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(max_length=MAX_DEPTH)]
_decode_gaps = msgspec.msgpack.Decoder(_Gaps).decode


def write_cursor(served: list[int]) -> str | None:
    """Encodes item codes as the gaps between them. Returns None at the paging limit."""
    if len(served) >= MAX_DEPTH:
        return None
    gaps = [code - before for before, code in pairwise([0, *sorted(served)])]
    return base64.urlsafe_b64encode(msgspec.msgpack.encode(gaps)).rstrip(b"=").decode()


def read_cursor(cursor: object) -> Codes:
    try:
        gaps = _decode_gaps(base64.urlsafe_b64decode(f"{cursor}=="))
        return np.array(list(accumulate(gaps)), np.int32)
    except ValueError, OverflowError:
        raise InvalidInput("must be the next_cursor of an earlier page") from None
