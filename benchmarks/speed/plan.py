"""What a run measures on, and for how long."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.datasets import SIZES, Size


@dataclass(frozen=True)
class Plan:
    medium: Size = SIZES["medium"]
    large: Size = SIZES["large"]
    below_large: tuple[Size, ...] = (
        Size(10_000, 10_000, 300_000),
        Size(100_000, 100_000, 3_000_000),
    )
    """The shape of `large`, scaled down."""
    described: tuple[Size, Size] = (Size(1_000, 2_000, 20_000), Size(10_000, 100_000, 200_000))
    """Catalogues with attributes, for timing every call."""
    stores: tuple[str, ...] = ("sqlite", "redis")
    rounds: int = 5
    seconds: int = 2
    """Of one server's load in one round."""
    public_data: Path | None = None
    plot: Path = Path(__file__).parents[2] / "docs" / "throughput.svg"

    @property
    def fits(self) -> int:
        """Rounds, where one is a whole training."""
        return min(self.rounds, 3)


_SMALLER, _LARGER = Size(300, 300, 6_000), Size(600, 1_200, 12_000)
TINY = Plan(_LARGER, _LARGER, (_SMALLER,), (_SMALLER, _LARGER), rounds=1, seconds=1)
