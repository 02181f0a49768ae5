"""Finding repeated keys with a hash table."""

import secrets

import numpy as np

from foldin.core.numeric.arrays import Longs
from foldin.core.numeric.kernel import kernel

_SPREAD = 0x2545F4914F6CDD1D
_SALT = secrets.randbits(63)
"""Fixed when the kernel compiles. Without it, a caller could choose keys that all collide."""


@kernel
def first_occurrences(major: Longs, minor: Longs) -> Longs:
    """For each row, the first row that has the same pair of keys: itself, unless it is a repeat."""
    size = 4
    while size < 2 * len(major):
        size *= 2
    table, firsts = np.full(size, -1), np.empty(len(major), np.int64)
    for row in range(len(major)):
        slot = _mixed(_mixed(major[row] ^ _SALT) ^ minor[row]) & (size - 1)
        while table[slot] >= 0 and (major[table[slot]], minor[table[slot]]) != (
            major[row],
            minor[row],
        ):
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot] = row
        firsts[row] = table[slot]
    return firsts


@kernel
def _mixed(number: int) -> int:
    number = (number ^ (number >> 32)) * _SPREAD
    return number ^ (number >> 32)
