"""Finding the rows that repeat an earlier one, in one pass and with no sort."""

import secrets

import numpy as np

from foldin.core.numeric.arrays import Longs
from foldin.core.numeric.kernel import kernel

_SPREAD = 0x2545F4914F6CDD1D
_SALT = secrets.randbits(63)
"""Fixed when the kernel compiles. Without it, a caller could choose times that all collide."""


@kernel
def first_occurrences(what: Longs, when: Longs) -> Longs:
    """For each row, the first row with the same `what` and `when`: itself, unless it repeats."""
    size = 4
    while size < 2 * len(what):
        size *= 2
    table, firsts = np.full(size, -1), np.empty(len(what), np.int64)
    for row in range(len(what)):
        slot = _mixed(_mixed(what[row] ^ _SALT) ^ when[row]) & (size - 1)
        while table[slot] >= 0 and (what[table[slot]], when[table[slot]]) != (what[row], when[row]):
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot] = row
        firsts[row] = table[slot]
    return firsts


@kernel
def _mixed(number: int) -> int:
    number = (number ^ (number >> 32)) * _SPREAD
    return number ^ (number >> 32)
