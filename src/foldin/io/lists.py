"""Reading cells that hold lists, and telling them from text that happens to have a `|`."""

import json
from collections import Counter
from collections.abc import Iterable

from foldin.core.errors import InvalidInput


def holds_lists(name: str, cells: Iterable[str], given: str | None) -> bool:
    """Whether an attribute's cells are lists: as `--lists` says, or else as they show.

    They are if many are written as lists, or if their entries come from a shared vocabulary. They
    are text if hardly any looks like a list. Raises if ambiguous.
    """
    if given is not None and name in map(str.strip, given.split(",")):
        return True
    rows = Counter(filter(None, cells))
    marked = [text for text in rows if "|" in text or _json_list(text) is not None]
    if not marked:
        return False
    if given is not None:
        return all(_json_list(text) is not None for text in rows)
    tight = sum(" | " not in text for text in marked)  # prose puts spaces around a bar
    is_stray = len(marked) == 1 < len(rows) and rows.keys().isdisjoint(parse_list(marked[0]))
    if (3 * tight >= len(rows) and not is_stray) or _share_entries(rows, marked):
        return True
    if tight <= 2 and 20 * len(marked) <= len(rows):
        return False
    raise InvalidInput(
        f"{name} could be text or lists, as in {marked[0][:60]!r}. "
        "Name all the attributes that are lists with --lists, or give --lists - for none"
    )


def parse_list(text: str) -> list[str]:
    """Parse `A|B` or `["A", "B"]`."""
    entries = _json_list(text)
    texts = text.split("|") if entries is None else map(str, entries)
    return [entry.strip() for entry in texts if entry.strip()]


def _share_entries(rows: Counter[str], marked: list[str]) -> bool:
    """Whether entries repeat across the rows, and most in the `marked` texts are in others too."""
    lists = {text: parse_list(text) for text in rows}
    texts_with = Counter(entry for entries in lists.values() for entry in set(entries))
    total = sum(len(lists[text]) * count for text, count in rows.items())
    shared = [texts_with[entry] > 1 for text in marked for entry in lists[text]]
    return 2 * len(texts_with) <= total and 2 * sum(shared) > len(shared)


def _json_list(text: str) -> list[object] | None:
    if not text.startswith('["'):
        return [] if text == "[]" else None
    try:
        return list(json.loads(text))
    except ValueError, RecursionError:
        return None
