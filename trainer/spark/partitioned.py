"""`Partitioned` on Spark. Each partition is a few packed arrays.

`map` only adds to a plan. When a result is needed, one task for each partition runs the whole plan,
on the union of the RDDs that it reads. All RDDs here have the same partitioner, so a union lines
their partitions up and moves nothing.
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
"""(its partition, (its RDD's tag, the partition that sent it, the value))."""
_Inputs = dict[int, dict[int, Any]]
"""One partition's values, by tag and by sender."""


class _Read(NamedTuple):
    """A leaf of a plan: the values of the RDD with this tag."""

    tag: int
    is_shuffled: bool


@dataclass(frozen=True, eq=False)
class _Call:
    """A node of a plan: a function, and the plans of its arguments."""

    work: bytes
    """Pickled at once, so that it sees its variables as they were, as on one machine."""
    arguments: tuple[_Call | _Read, ...]


@dataclass(eq=False)
class _Stored:
    """An RDD that is cached or shuffled. A cached one is freed when nothing refers to this."""

    rdd: RDD[_Element]
    parents: list[_Stored] = field(default_factory=list)
    """What it is computed from. They are held, and so stay cached, until it is computed."""

    def mark_computed(self) -> None:
        while self.parents:
            self.parents.pop().mark_computed()


class SparkPartitioned[Partition](Partitioned[Partition]):
    def __init__(self, plan: _Call | _Read, inputs: list[_Stored], sample_size: float) -> None:
        self._plan, self._inputs = plan, inputs
        self.count, self.sample_size = inputs[0].rdd.getNumPartitions(), sample_size

    @staticmethod
    def numbered(spark: SparkContext, count: int, sample: int) -> Partitioned[int]:
        """The numbers up to `count`. `sample` bounds the records that the driver gets from all."""
        tag = next(_tags)
        numbers = spark.parallelize([(n, (tag, n, n)) for n in range(count)], 1)
        stored = _Stored(numbers.partitionBy(count, int))
        return SparkPartitioned(_Read(tag, is_shuffled=False), [stored], sample / count)

    def map[New](self, work: Callable[..., New], *others: Partitioned[Any]) -> Partitioned[New]:
        partitioned = [self, *(other for other in others if isinstance(other, SparkPartitioned))]
        pickled = cloudpickle.dumps(work)  # type: ignore[no-untyped-call]
        step = _Call(pickled, tuple(each._plan for each in partitioned))
        inputs = dict.fromkeys(stored for each in partitioned for stored in each._inputs)
        return SparkPartitioned(step, list(inputs), self.sample_size)

    def shuffle[New](self: SparkPartitioned[list[New]]) -> Partitioned[list[New]]:
        read = _Read(next(_tags), is_shuffled=True)
        rdd = self._run(partial(_addressed, read.tag), stays=False).partitionBy(self.count, int)
        return SparkPartitioned(read, [_Stored(rdd, [*self._inputs])], self.sample_size)

    def collect(self) -> list[Partition]:
        results = self._run(lambda _, part: [part]).collect()
        for stored in self._inputs:
            stored.mark_computed()
        return results

    def cached(self) -> SparkPartitioned[Partition]:
        return self._cached(StorageLevel.MEMORY_AND_DISK)

    def checkpointed(self) -> Partitioned[Partition]:
        """Two executors hold each partition. If both are lost, jobs fail rather than read again."""
        partitioned = self._cached(StorageLevel.MEMORY_AND_DISK_2)
        (stored,) = partitioned._inputs
        stored.rdd.localCheckpoint()
        partitioned.map(lambda _: None).collect()
        return partitioned

    def _cached(self, level: StorageLevel) -> SparkPartitioned[Partition]:
        read = _Read(next(_tags), is_shuffled=False)
        rdd = self._run(partial(_in_place, read.tag)).persist(level)
        stored = _Stored(rdd, [*self._inputs])
        weakref.finalize(stored, _free, rdd).atexit = False
        return SparkPartitioned(read, [stored], self.sample_size)

    def _run(self, emit: Callable[[int, Any], list[Any]], *, stays: bool = True) -> RDD[Any]:
        first, *others = rdds = [stored.rdd for stored in self._inputs]
        inputs = first.context.union(rdds) if others else first
        return inputs.mapPartitionsWithIndex(partial(_task, self._plan, emit), stays)


def _free(rdd: RDD[Any]) -> None:
    with suppress(Py4JError):  # Spark has stopped
        rdd.unpersist()


def _in_place(tag: int, number: int, part: Any) -> list[_Element]:
    return [(number, (tag, number, part))]


def _addressed(tag: int, number: int, messages: Sequence[Any]) -> list[_Element]:
    return [(to, (tag, number, message)) for to, message in enumerate(messages)]


def _task(
    plan: _Call | _Read,
    emit: Callable[[int, Any], list[Any]],
    number: int,
    elements: Iterable[_Element],
) -> list[Any]:
    _exempt_from_collection(len(sys.modules))
    parallel.max_threads = task.cpus() if (task := TaskContext.get()) else 1
    inputs: _Inputs = defaultdict(dict)
    for _, (tag, sender, value) in elements:
        inputs[tag][sender] = value
    return emit(number, _evaluate(plan, number, inputs, {}))


def _evaluate(plan: _Call | _Read, number: int, inputs: _Inputs, done: dict[_Call, Any]) -> Any:
    if isinstance(plan, _Read):
        values = inputs[plan.tag]
        return [values[sender] for sender in sorted(values)] if plan.is_shuffled else values[number]
    if plan not in done:
        arguments = [_evaluate(each, number, inputs, done) for each in plan.arguments]
        done[plan] = pickle.loads(plan.work)(*arguments)
    return done[plan]


@cache
def _exempt_from_collection(_modules: int) -> None:
    """Freeze the heap after any new import, or Spark's collection after each task walks Numba."""
    gc.freeze()
