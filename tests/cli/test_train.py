import json
import shlex
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from foldin.cli import cli
from foldin.core.errors import InvalidInput
from foldin.core.registry.registry import Registry
from foldin.core.settings import Settings, TrainingSettings
from foldin.core.store.opening import open_store
from foldin.trainer.pipeline import is_due


def foldin(store, line):
    arguments = [*shlex.split(line), "--store", str(store)]
    return CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout


def test_training_publishes_a_version_and_says_how_good_it_is(trained_url):
    outcome = json.loads(foldin(trained_url, "train --json --solver numba --factors 6 --refine 3"))
    assert (outcome["version"], outcome["serving"], outcome["held_back"]) == ("v2", "v2", None)
    assert outcome["settings"]["factors"] == 6
    assert outcome["metrics"]["ndcg"] > outcome["metrics"]["baseline_ndcg"]
    assert outcome["metrics"]["rmse"] < outcome["metrics"]["baseline_rmse"]


def test_a_bad_model_is_held_back_until_somebody_activates_it(trained_folder):
    said = foldin(trained_folder, "train --refine 0 --epochs 1 --learning-rate 0.0001")
    assert "held back: its RMSE" in said
    assert "v1 is serving" in foldin(trained_folder, "models")
    assert "v2 is serving" in foldin(trained_folder, "activate v2")


def test_a_chosen_version_stays_whatever_is_trained(trained_folder):
    foldin(trained_folder, "activate v1")
    assert "v1 stays active" in foldin(trained_folder, "train")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train", "no ratings or events yet"),
        ("train --solver magic", "--solver"),
        ("train --factors 0", "--factors"),
        ("train --every 15", "--every: '15' is not a duration"),
        ("tune --budget soon", "--budget: 'soon' is not a duration"),
        ("evaluate", "too few records"),
        ("tune --budget 1s", "too few records"),
    ],
)
def test_a_mistake_gets_a_message(tmp_path, line, message):
    open_store(Settings(store=str(tmp_path))).close()
    with pytest.raises(InvalidInput, match=message):
        foldin(tmp_path, line)


@pytest.mark.parametrize(
    "line", ["models", "rollback", "activate v1", "recommend ada", "evaluate", "tune", "export out"]
)
@pytest.mark.parametrize("store", ["mistyped", "."])
def test_a_command_that_brings_no_data_makes_no_store(tmp_path, monkeypatch, line, store):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInput, match=f"there is no store in {tmp_path / store}:"):
        foldin(store, line)
    assert not list(tmp_path.iterdir())


def test_every_waits_for_data_and_trains_again_only_when_there_is_more(tmp_path):
    store, ratings = tmp_path / "store", tmp_path / "ratings.csv"
    command = [sys.executable, "-c", "from foldin.cli import main; main()", "train", "--json"]
    command += ["--every", "1s", "--store", str(store)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as trainer:
        try:
            assert b"no ratings or events yet" in trainer.stderr.readline()
            for records in (1, 2):
                ratings.write_text(f"user,item,rating\nada,film-{records},4\n")
                foldin(store, f"import {ratings}")
                while json.loads(trainer.stdout.readline())["records"] < records:
                    pass
        finally:
            trainer.kill()

    settings = Settings(store=str(store))
    foldin(store, "train")
    with open_store(settings) as opened:
        assert Registry(opened, settings).state().active
        assert not is_due(opened, settings, TrainingSettings())
        assert is_due(opened, settings, TrainingSettings(factors=5))


def test_evaluate_prints_tables_and_publishes_nothing(trained_folder):
    before = foldin(trained_folder, "models --json")
    printed = foldin(trained_folder, "evaluate --split random -k 5")
    for word in ("Lists of 5", "popularity", "bias_only", "serendipity", "light", "heavy"):
        assert word in printed
    assert foldin(trained_folder, "models --json") == before


def test_tune_ends_with_a_command_that_trains(trained_folder):
    command = foldin(trained_folder, "tune --budget 1s").splitlines()[-1]
    assert "Trained v2" in foldin(trained_folder, command.removeprefix("foldin "))
