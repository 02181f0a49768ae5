"""Signals from the user's own history: its length, and the items in it that may come again."""

import math

import numpy as np

from core.arrays import Array
from core.ranking.signals.base import SILENT, Column, Constant, Context, Scorer


def history_length(context: Context) -> Scorer:
    return Constant(math.log1p(np.count_nonzero(context.profile.affinity)))


def no_history(context: Context) -> Scorer:
    return Constant(not context.profile.affinity.any())


def mainstream(context: Context) -> Scorer:
    """How popular the user's latest items are."""
    profile = context.profile
    latest = profile.items[profile.affinity > 0][-20:]
    if not len(latest):
        return SILENT
    return Constant(float(np.arcsinh(context.live.trending.picks.take(latest, mode="clip")).mean()))


def repeats(context: Context) -> Scorer:
    """How often the user has picked the item."""
    profile = context.profile
    return _own(context, np.where(profile.affinity > 0, profile.picks, 0))


def last_picked(context: Context) -> Scorer:
    """How lately the user picked the item."""
    affinity = context.profile.affinity
    return _own(context, (affinity > 0) * 30 / np.arange(len(affinity), 0, -1))


def _own(context: Context, values: Array) -> Scorer:
    items, size = context.profile.items, len(context.live.catalogue)
    known = (items >= 0) & (items < size)
    column = np.zeros(size, np.float32)
    column[items[known]] = values[known]
    return Column(column)
