import json

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from foldin.cli.models import activate, models, rollback
from foldin.core.registry.registry import Registry


@pytest.fixture
def run(store_url):
    cli = typer.Typer()
    for command in (activate, models, rollback):
        cli.command()(command)

    def run(line):
        return (
            CliRunner()
            .invoke(cli, [*line.split(), "--store", store_url], catch_exceptions=False)
            .stdout
        )

    return run


@pytest.fixture
def three_versions(store, settings):
    registry, arrays = Registry(store, settings), {"bias": np.zeros(3)}
    registry.publish(arrays, {})
    metrics = {"rmse": 0.85, "baseline_rmse": 0.9, "ndcg": float("nan")}
    registry.publish(arrays, {"users": 1200, "metrics": metrics})
    registry.publish(arrays, {}, held_back="worse than popularity")


def test_an_empty_store_says_what_to_do(run, store):
    assert "foldin train" in run("models")


def test_the_table_shows_quality_and_what_serves(run, three_versions):
    output = run("models")
    _, v3, v2, *_ = output.splitlines()
    assert "held back" in v3
    assert all(cell in v2 for cell in ("v2", "serving", "1,200", "0.8500 (0.9000)"))
    assert "v3 was held back: worse than popularity" in output


def test_the_table_shows_each_versions_click_through(run, store, three_versions):
    store.add_counts({"v2/users/lists": 2000, "v2/users/picks": 100})
    assert "2,000  0.050 (0.041 to 0.061)" in run("models")
    assert json.loads(run("models --json"))["versions"][1]["click_through"]["picks"] == 100


def test_choices_are_confirmed_and_kept(run, three_versions):
    assert "v1 is serving, and stays until" in run("rollback")
    assert "v2 serves 10% of the users" in run("activate latest --share 0.1")
    state = json.loads(run("models --json"))
    assert (state["active"], state["canary"]) == ("v1", {"version": "v2", "share": 0.1})
