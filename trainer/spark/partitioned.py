"""Parts on Spark: one to a partition, each a few packed arrays.

`map` only notes its work. When a result is needed, all the work noted for a part runs in one
task, on the union of what it draws on. Every RDD here has the same partitioner, so that a union
lines their partitions up and moves nothing.
"""

import gc
import pickle
import sys
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count
from typing import Any, NamedTuple

from py4j.protocol import Py4JError
from pyspark import RDD, SparkContext, StorageLevel, TaskContext, cloudpickle

from foldin.core.numeric import parallel
from foldin.trainer.data.partitioned import Partitioned

_tags = count()

_Element = tuple[int, tuple[int, int, Any]]
"""(the part that it belongs to, (its RDD's tag, the part that made it, the value))."""
_Inputs = dict[int, dict[int, Any]]
"""One part's values, by tag and by the part that made them."""


class _Read(NamedTuple):
    tag: int
    is_mail: bool


@dataclass(frozen=True, eq=False)
class _Step:
    work: bytes
    """Pickled at once, so that it sees its variables as they were, as on one machine."""
    arguments: tuple[_Step | _Read, ...]


@dataclass(eq=False)
class _Stored:
    """An RDD that is cached or shuffled. A cached one is freed when nothing refers to this."""

    rdd: RDD[_Element]
    awaits: list[_Stored] = field(default_factory=list)
    """What it is made from, until it has been made."""

    def mark_made(self) -> None:
        while self.awaits:
            self.awaits.pop().mark_made()


class SparkPartitioned[Part](Partitioned[Part]):
    def __init__(self, recipe: _Step | _Read, inputs: list[_Stored], sample_size: float) -> None:
        self._recipe, self._inputs = recipe, inputs
        self.count, self.sample_size = inputs[0].rdd.getNumPartitions(), sample_size

    @staticmethod
    def numbered(spark: SparkContext, count: int, sample: int) -> Partitioned[int]:
        """The numbers up to `count`. `sample` bounds the records that all hand over together."""
        tag = next(_tags)
        numbers = spark.parallelize([(n, (tag, n, n)) for n in range(count)], 1)
        stored = _Stored(numbers.partitionBy(count, int))
        return SparkPartitioned(_Read(tag, is_mail=False), [stored], sample / count)

    def map[New](self, work: Callable[..., New], *others: Partitioned[Any]) -> Partitioned[New]:
        parts = [self, *(other for other in others if isinstance(other, SparkPartitioned))]
        pickled = cloudpickle.dumps(work)  # type: ignore[no-untyped-call]
        step = _Step(pickled, tuple(each._recipe for each in parts))
        inputs = dict.fromkeys(stored for each in parts for stored in each._inputs)
        return SparkPartitioned(step, list(inputs), self.sample_size)

    def exchange[New](self: SparkPartitioned[list[New]]) -> Partitioned[list[New]]:
        read = _Read(next(_tags), is_mail=True)
        rdd = self._run(partial(_as_mail, read.tag), stays=False).partitionBy(self.count, int)
        return SparkPartitioned(read, [_Stored(rdd, [*self._inputs])], self.sample_size)

    def gather(self) -> list[Part]:
        results = self._run(lambda _, part: [part]).collect()
        for stored in self._inputs:
            stored.mark_made()
        return results

    def kept(self) -> SparkPartitioned[Part]:
        return self._cached(StorageLevel.MEMORY_AND_DISK)

    def fixed(self) -> Partitioned[Part]:
        """Two executors hold each part. If both are lost, jobs fail rather than read anew."""
        parts = self._cached(StorageLevel.MEMORY_AND_DISK_2)
        (stored,) = parts._inputs
        stored.rdd.localCheckpoint()
        parts.map(lambda _: None).gather()
        return parts

    def _cached(self, level: StorageLevel) -> SparkPartitioned[Part]:
        read = _Read(next(_tags), is_mail=False)
        rdd = self._run(partial(_in_place, read.tag)).persist(level)
        stored = _Stored(rdd, [*self._inputs])
        weakref.finalize(stored, _free, rdd).atexit = False
        return SparkPartitioned(read, [stored], self.sample_size)

    def _run(self, emit: Callable[[int, Any], list[Any]], *, stays: bool = True) -> RDD[Any]:
        first, *others = rdds = [stored.rdd for stored in self._inputs]
        inputs = first.context.union(rdds) if others else first
        return inputs.mapPartitionsWithIndex(partial(_task, self._recipe, emit), stays)


def _free(rdd: RDD[Any]) -> None:
    with suppress(Py4JError):  # Spark has stopped
        rdd.unpersist()


def _in_place(tag: int, number: int, part: Any) -> list[_Element]:
    return [(number, (tag, number, part))]


def _as_mail(tag: int, number: int, messages: Sequence[Any]) -> list[_Element]:
    return [(to, (tag, number, message)) for to, message in enumerate(messages)]


def _task(
    recipe: _Step | _Read,
    emit: Callable[[int, Any], list[Any]],
    number: int,
    elements: Iterable[_Element],
) -> list[Any]:
    _exempt_from_collection(len(sys.modules))
    parallel.max_threads = task.cpus() if (task := TaskContext.get()) else 1
    inputs: _Inputs = defaultdict(dict)
    for _, (tag, maker, value) in elements:
        inputs[tag][maker] = value
    return emit(number, _follow(recipe, number, inputs, {}))


def _follow(recipe: _Step | _Read, number: int, inputs: _Inputs, done: dict[_Step, Any]) -> Any:
    if isinstance(recipe, _Read):
        values = inputs[recipe.tag]
        return [values[maker] for maker in sorted(values)] if recipe.is_mail else values[number]
    if recipe not in done:
        arguments = [_follow(each, number, inputs, done) for each in recipe.arguments]
        done[recipe] = pickle.loads(recipe.work)(*arguments)
    return done[recipe]


@cache
def _exempt_from_collection(_modules: int) -> None:
    """After any import. Spark collects garbage after each task, and would walk all of Numba."""
    gc.freeze()
