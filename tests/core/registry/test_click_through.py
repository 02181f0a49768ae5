import numpy as np
import pytest

from foldin.core.registry.click_through import click_through, counter_name


def measured(lists, picks):
    counts = {
        counter_name("v1", "users", "lists"): lists,
        counter_name("v1", "users", "picks"): picks,
    }
    return click_through(counts, "v1", "users")


def test_with_no_lists_there_is_no_rate():
    assert measured(0, 0) == {"lists": 0, "picks": 0, "rate": None, "low": None, "high": None}


@pytest.mark.parametrize("rate", [0.02, 0.3, 1.5])
def test_the_interval_holds_the_true_rate_in_95_of_100_trials(rate):
    trials = [
        measured(1000, picks) for picks in np.random.default_rng(0).poisson(1000 * rate, 2000)
    ]
    covered = np.mean([trial["low"] <= rate <= trial["high"] for trial in trials])
    assert covered == pytest.approx(0.95, abs=0.02)
