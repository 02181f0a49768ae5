"""A users × items matrix, cut into blocks of rows from both sides.

A block is solved with the other side held fixed. For that, each block of the other side sends it
the rows that it meets, and perhaps a number for each entry that the two share. Users stay in
their parts, and items are dealt out by code.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from foldin.core.numeric.arrays import Array, Codes, Longs
from foldin.core.numeric.rows import Rows
from foldin.trainer.data.partitioned import ALL, Partitioned, Selection, joined, joined_rows
from foldin.trainer.data.sweep import by_item


class Matrix(NamedTuple):
    """Some users' rows. Each of the columns has a value for every entry."""

    offsets: Longs
    items: Codes
    columns: tuple[Array, ...]


class Route(NamedTuple):
    """How one block's numbers travel to the other side's blocks, and theirs to it."""

    rows: list[Selection]
    """For each of those blocks, the rows of this one that it needs."""
    ends: Longs
    """Where each one's entries end, when all are lined up for travel."""
    places: Selection
    """Each entry's place in that line."""

    def send_rows(self, table: Array) -> list[Array]:
        return [table[rows] for rows in self.rows]

    def places_of(self, entries: Selection) -> Selection:
        return entries if isinstance(self.places, slice) else self.places[entries]

    def send_line(self, line: Array) -> list[Array]:
        return np.split(line, self.ends[:-1])

    def receive_entries(self, messages: Sequence[Array]) -> Array:
        return joined(messages)[self.places]


class Block(NamedTuple):
    offsets: Longs
    others: Codes
    """For each entry, a row among those that the other side's blocks send, joined."""
    columns: tuple[Array, ...]
    route: Route
    codes: slice = ALL
    """Of a block of items: which they are."""

    def reordered(self, order: Codes) -> Block:
        """Of a block of items: the same rows, with the entries of each in another order."""
        route = self.route._replace(places=self.route.places_of(order))
        columns = tuple(column[order] for column in self.columns)
        return self._replace(others=self.others[order], columns=columns, route=route)


class _Cell(NamedTuple):
    """The entries that a block of this side and a block of the other side share."""

    rows: Codes
    row_count: int
    others: Codes
    other_count: int
    columns: tuple[Array, ...]

    def flipped(self) -> _Cell:
        return _Cell(self.others, self.other_count, self.rows, self.row_count, self.columns)


def user_blocks(matrix: Partitioned[Matrix], item_count: int) -> Partitioned[Block]:
    """A user's entries keep their order."""
    return matrix.map(partial(_user_block, item_count=item_count, count=matrix.count))


def item_blocks(matrix: Partitioned[Matrix], item_count: int) -> Partitioned[Block]:
    cells = matrix.map(partial(_for_items, item_count=item_count, count=matrix.count))
    return cells.exchange().map(_item_block)


def by_code(blocks: Sequence[Array]) -> Array:
    """One table from the tables of all the items' blocks."""
    if len(blocks) == 1:
        return blocks[0]
    table = np.empty((sum(map(len, blocks)), *blocks[0].shape[1:]), blocks[0].dtype)
    for number, block in enumerate(blocks):
        table[number :: len(blocks)] = block
    return table


def rows_by_code(blocks: Sequence[Rows]) -> Rows:
    """The same, where items have rows of different lengths."""
    if len(blocks) == 1:
        return blocks[0]
    rows, ends = joined_rows(blocks), np.cumsum([len(block) for block in blocks])
    return rows.take(by_code(np.split(np.arange(len(rows)), ends[:-1])))


def _user_block(matrix: Matrix, item_count: int, count: int) -> Block:
    if count == 1:
        return Block(*matrix, Route([ALL], matrix.offsets[-1:], ALL))
    line, cells = _cut(matrix, item_count, count)
    places = np.empty_like(line)
    places[line] = np.arange(len(line))
    return _block(matrix.offsets, places, cells)


def _for_items(matrix: Matrix, item_count: int, count: int) -> list[tuple[slice, _Cell]]:
    cells = _cut(matrix, item_count, count)[1]
    return [(slice(number, None, count), cell.flipped()) for number, cell in enumerate(cells)]


def _item_block(received: list[tuple[slice, _Cell]]) -> Block:
    codes, cells = received[0][0], [cell for _, cell in received]
    rows = by_item(joined([cell.rows for cell in cells]), cells[0].row_count)
    return _block(rows.offsets, rows.entries, cells)._replace(codes=codes)


def _cut(matrix: Matrix, item_count: int, count: int) -> tuple[Codes, list[_Cell]]:
    """The entries in their line for travel, and a cell for each block of items."""
    offsets, items, columns = matrix
    users, user_count = Rows(offsets, items).owners(), len(offsets) - 1
    if count == 1:
        return items[:0], [_Cell(users, user_count, items, item_count, columns)]
    line = by_item(items % count, count)
    return line.entries, [
        _Cell(
            users[line[number]],
            user_count,
            items[line[number]] // count,
            len(range(number, item_count, count)),
            tuple(column[line[number]] for column in columns),
        )
        for number in range(count)
    ]


def _block(offsets: Longs, places: Codes, cells: list[_Cell]) -> Block:
    alone = len(cells) == 1
    route = Route(
        [ALL if alone else np.flatnonzero(np.bincount(cell.rows)) for cell in cells],
        np.cumsum([len(cell.rows) for cell in cells]),
        places,
    )
    others = [cells[0].others] if alone else _renumbered(cells)
    columns = zip(*(cell.columns for cell in cells), strict=True)
    return Block(
        offsets, route.receive_entries(others), tuple(map(route.receive_entries, columns)), route
    )


def _renumbered(cells: list[_Cell]) -> list[Codes]:
    """Each cell's others, counted among only those rows that will be sent."""
    renumbered, start = [], 0
    for cell in cells:
        is_sent = np.bincount(cell.others) > 0
        renumbered.append((np.cumsum(is_sent, dtype=np.int32) + (start - 1))[cell.others])
        start += int(is_sent.sum())
    return renumbered
