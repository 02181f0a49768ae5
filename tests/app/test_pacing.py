"""A costly job waits in proportion to its cost before it runs again."""

from types import SimpleNamespace

import pytest

from foldin.app.serving import pacing


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(pacing, "time", clock)
    return clock


@pytest.fixture
def cooldown(clock):
    return pacing.Cooldown(10, free_seconds=1, cost_clock=clock.monotonic)


def test_the_wait_is_a_multiple_of_the_cost(clock, cooldown):
    assert cooldown.is_ready
    with cooldown.running():
        clock.now += 2
    clock.now += 19
    assert not cooldown.is_ready
    clock.now += 1
    assert cooldown.is_ready


def test_a_cheap_run_starts_no_wait(clock, cooldown):
    with cooldown.running():
        clock.now += 1
    assert cooldown.is_ready


def test_a_failed_run_can_be_retried_at_once(clock, cooldown):
    with pytest.raises(TimeoutError), cooldown.running():
        clock.now += 5
        raise TimeoutError
    assert cooldown.is_ready
