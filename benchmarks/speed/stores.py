"""Trained stores. Each is built once, by the commands with default settings, and used as a copy."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks import synth
from benchmarks.datasets import Size, kept, scratch_folder
from benchmarks.processes import default_settings, durable_redis
from benchmarks.score import INSTALLED_COMMAND
from benchmarks.speed.report import Skipped
from foldin.core.registry.registry import Registry
from foldin.core.settings import Settings
from foldin.core.store.base import ABSENT, Store, UserWrite
from foldin.core.store.opening import open_store
from foldin.core.store.replica import Replica


class Place(NamedTuple):
    store: str
    folder: Path
    """Scratch space, which lasts as long as the store."""

    @property
    def env(self) -> dict[str, str]:
        return default_settings(self.store, self.folder)

    @property
    def settings(self) -> Settings:
        """For this process, whose model files are apart from the service's."""
        return Settings.model_construct(store=self.store, cache_dir=self.folder / "own-models")

    def run(self, *arguments: object) -> None:
        command = [INSTALLED_COMMAND, *map(str, arguments)]
        subprocess.run(command, env=self.env, stdout=sys.stderr, check=True)


def kept_path(size: Size, described: bool = False) -> Path:
    return size.path(".described.store" if described else ".store")


def forget(size: Size) -> None:
    for described in (False, True):
        shutil.rmtree(kept_path(size, described), ignore_errors=True)


def need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            raise Skipped(f"this needs {program}: install it with your package manager")


@contextmanager
def empty(kind: str) -> Iterator[Place]:
    with scratch_folder() as folder:
        if kind == "sqlite":
            yield Place(str(folder / "store"), folder)
            return
        need("redis-server")
        with durable_redis(folder / "redis") as url:
            yield Place(url, folder)


@contextmanager
def trained(size: Size, kind: str = "sqlite", described: bool = False) -> Iterator[Place]:
    original = kept(kept_path(size, described), lambda path: _build(path, size, described))
    with empty("sqlite") as copy:
        shutil.copytree(original, copy.store, ignore=shutil.ignore_patterns("cache"))
        os.sync()  # or the copy would reach the disk in the middle of some round
        if kind == "sqlite":
            yield copy
            return
        with empty(kind) as place:
            with open_store(copy.settings) as source, open_store(place.settings) as target:
                _copy_items(source, target)
                _copy_users(source, target)
                _copy_model(Registry(source, copy.settings), Registry(target, place.settings))
            yield place


def _build(path: Path, size: Size, described: bool) -> None:
    place, items = Place(str(path), path.parent), path.with_name("items.jsonl")
    if described:
        synth.write_items(items, size.items)
    place.run("import", size.file(), *(["--items", items] if described else []))
    place.run("train")


def _copy_items(source: Store, target: Store) -> None:
    """With their counts of popularity."""
    version = 0
    while (page := source.read_items(version)).documents:
        target.write_items(target.revisions([]).catalogue, dict(page.documents))
        version = page.version
    counted, replica = Replica(source), Replica(target)
    counted.sync()
    replica.replace_counts(counted.live.trending)


def _copy_users(source: Store, target: Store) -> None:
    for page in source.scan_users():
        target.write_users([UserWrite(user.user_id, ABSENT, user.document, None) for user in page])
        revisions = zip(page, target.revisions([user.user_id for user in page]).users, strict=True)
        target.write_vectors([(u.user_id, at, u.vector) for u, at in revisions if u.vector])


def _copy_model(source: Registry, target: Registry) -> None:
    version, arrays = source.load(source.state().active or "latest")
    if target.publish(arrays, version.info).name != version.name:
        raise RuntimeError("users' vectors fit only a kept store that was trained once: --rebuild")
