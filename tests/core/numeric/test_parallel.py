import builtins
import io
import os

from foldin.core.numeric.parallel import core_count


def test_cores_are_counted_by_the_containers_quota(monkeypatch):
    quota, real_open, really_exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists

    def fake_open(path, *arguments, **options):
        if path == quota:
            return io.StringIO("300000 100000")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or really_exists(path))
    monkeypatch.setattr(builtins, "open", fake_open)
    assert core_count.__wrapped__() == 3
