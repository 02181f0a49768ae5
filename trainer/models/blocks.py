"""Cuts a users × items matrix into blocks, for alternating between its sides across partitions.

With P partitions, there are P blocks of users and P blocks of items. Users stay in their
partition, and item c goes to block c mod P. A *cell* is the entries that one user block and one
item block share, so each block consists of P cells:

                   item block 0   item block 1
    user block 0       cell           cell
    user block 1       cell           cell

To solve a block, the other side's blocks each send it the vectors of their rows in the shared
cell, and perhaps a number for each of its entries. Spark's own ALS routes factors the same way.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from foldin.core.numeric.arrays import Array, Codes, Longs, joined
from foldin.core.numeric.rows import Rows, group_by, joined_rows
from foldin.trainer.data.partitioned import ALL, Partitioned, Selection


class Matrix(NamedTuple):
    """One partition's users, in CSR form. Each of the columns has a value for every entry."""

    offsets: Longs
    items: Codes
    columns: tuple[Array, ...]


class Routing(NamedTuple):
    """What one block sends to each block of the other side.

    Numbers for entries travel in *cell order*: cell after cell, and within a cell as the users'
    rows have them. Both sides know that order, so no index travels with them.
    """

    rows: list[Selection]
    """For each cell, the rows of this block that have entries in it."""
    cell_ends: Longs
    """Where each cell ends in cell order."""
    positions: Selection
    """Each entry's position in cell order."""

    def split_rows(self, table: Array) -> list[Array]:
        """From a table with a row for each of this block's, the message for each other block."""
        return [table[rows] for rows in self.rows]

    def split_entries(self, in_cell_order: Array) -> list[Array]:
        """From a number for each entry, the message for each other block."""
        return np.split(in_cell_order, self.cell_ends[:-1])

    def merge_entries(self, messages: Sequence[Array]) -> Array:
        """From each cell's numbers, a number for each entry in this block's own order."""
        return joined(messages)[self.positions]

    def positions_of(self, entries: Selection) -> Selection:
        return entries if isinstance(self.positions, slice) else self.positions[entries]


class Block(NamedTuple):
    """Some users' or some items' rows, in CSR form."""

    offsets: Longs
    others: Codes
    """For each entry, the other side's row: an index into the received messages, joined."""
    columns: tuple[Array, ...]
    routing: Routing
    codes: slice = ALL
    """For a block of items, their codes."""

    def reordered(self, order: Codes) -> Block:
        """A block of items with the entries of each row in another order."""
        routing = self.routing._replace(positions=self.routing.positions_of(order))
        columns = tuple(column[order] for column in self.columns)
        return self._replace(others=self.others[order], columns=columns, routing=routing)


def user_blocks(matrix: Partitioned[Matrix]) -> Partitioned[Block]:
    """The users' side. A user's entries keep their order."""
    if matrix.count == 1:
        return matrix.map(_all_users)
    return matrix.map(partial(_user_block, count=matrix.count))


def item_blocks(matrix: Partitioned[Matrix], item_count: int) -> Partitioned[Block]:
    """The items' side. An item's entries are in the order of their users."""
    if matrix.count == 1:
        return matrix.map(partial(_all_items, item_count=item_count))
    cells = matrix.map(partial(_cells, count=matrix.count)).shuffle()
    return cells.map(partial(_item_block, item_count=item_count))


def by_code(blocks: Sequence[Array]) -> Array:
    """Join the item blocks' tables into one table by item code."""
    if len(blocks) == 1:
        return blocks[0]
    table = np.empty((sum(map(len, blocks)), *blocks[0].shape[1:]), blocks[0].dtype)
    for number, block in enumerate(blocks):
        table[number :: len(blocks)] = block
    return table


def rows_by_code(blocks: Sequence[Rows]) -> Rows:
    """`by_code`, for rows of different lengths."""
    if len(blocks) == 1:
        return blocks[0]
    rows, ends = joined_rows(blocks), np.cumsum([len(block) for block in blocks])
    return rows.take(by_code(np.split(np.arange(len(rows)), ends[:-1])))


# One partition: the matrix is the only cell, and nothing is renumbered.


def _all_users(matrix: Matrix) -> Block:
    return Block(*matrix, Routing([ALL], matrix.offsets[-1:], ALL))


def _all_items(matrix: Matrix, item_count: int) -> Block:
    users = Rows(matrix.offsets, matrix.items).owners()
    rows = group_by(matrix.items, item_count)
    columns = tuple(column[rows.entries] for column in matrix.columns)
    routing = Routing([ALL], matrix.offsets[-1:], rows.entries)
    return Block(rows.offsets, users[rows.entries], columns, routing)


# Several partitions.


class _Cell(NamedTuple):
    item_block: int
    places: Codes
    """Where each entry lies in its users' matrix."""
    users: Codes
    """Each entry's row in its user block."""
    items: Codes
    """Each entry's row in its item block."""
    columns: tuple[Array, ...]


def _cells(matrix: Matrix, count: int) -> list[_Cell]:
    """Split a user block's entries by item block."""
    users = Rows(matrix.offsets, matrix.items).owners()
    groups, cells = group_by(matrix.items % count, count), []
    for number in range(count):
        places = groups[number]
        columns = tuple(column[places] for column in matrix.columns)
        cells.append(_Cell(number, places, users[places], matrix.items[places] // count, columns))
    return cells


def _user_block(matrix: Matrix, count: int) -> Block:
    cells = _cells(matrix, count)
    positions = np.empty(len(matrix.items), np.int32)
    positions[joined([cell.places for cell in cells])] = np.arange(len(positions))
    routing = _routing([cell.users for cell in cells], positions)
    others = routing.merge_entries(_received_rows([cell.items for cell in cells]))
    return Block(matrix.offsets, others, matrix.columns, routing)


def _item_block(cells: list[_Cell], item_count: int) -> Block:
    codes = slice(cells[0].item_block, None, len(cells))
    rows = group_by(joined([cell.items for cell in cells]), len(range(item_count)[codes]))
    routing = _routing([cell.items for cell in cells], rows.entries)
    others = routing.merge_entries(_received_rows([cell.users for cell in cells]))
    columns = zip(*(cell.columns for cell in cells), strict=True)
    return Block(rows.offsets, others, tuple(map(routing.merge_entries, columns)), routing, codes)


def _routing(own_rows: list[Codes], positions: Codes) -> Routing:
    """`own_rows` has, for each cell, this block's row of each entry."""
    sent: list[Selection] = [np.flatnonzero(np.bincount(rows)) for rows in own_rows]
    return Routing(sent, np.cumsum([len(rows) for rows in own_rows]), positions)


def _received_rows(other_rows: list[Codes]) -> list[Codes]:
    """Renumber the other side's rows in each cell, as indices into its messages, joined."""
    renumbered, start = [], 0
    for rows in other_rows:
        is_sent = np.bincount(rows) > 0
        renumbered.append((np.cumsum(is_sent, dtype=np.int32) + (start - 1))[rows])
        start += int(is_sent.sum())
    return renumbered
