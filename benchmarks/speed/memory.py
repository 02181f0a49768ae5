"""What Linux says of a process's memory, in GB."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_GB_PER_KB = 1024 / 1e9


class Memory(NamedTuple):
    resident: float
    peak: float
    own: float
    """Resident, and not a mapped file."""
    model: float
    """Resident pages of model files."""
    model_share: float
    """The same, with each page divided among the processes that have it."""

    @classmethod
    def of(cls, pid: int) -> Memory:
        status, maps = (Path(f"/proc/{pid}/{name}").read_text() for name in ("status", "smaps"))
        models = "".join(re.findall(r"\.model\n.*?VmFlags", maps, re.DOTALL))
        whole = [_total(status, name) for name in ("VmRSS", "VmHWM", "RssAnon")]
        return cls._make([*whole, _total(models, "Rss"), _total(models, "Pss")])

    def cells(self) -> list[str]:
        return [f"{value:.2f}" for value in self]


HEADER = ["resident, GB", "peak", "its own", "the model's file", "its share of that"]


def children_of(pid: int) -> list[int]:
    children = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):  # it has just ended
            if f"PPid:\t{pid}\n" in status.read_text():
                children.append(int(status.parent.name))
    return children


def _total(text: str, name: str) -> float:
    return _GB_PER_KB * sum(map(int, re.findall(rf"^{name}:\s+(\d+) kB", text, re.MULTILINE)))
