import json

import pytest
from typer.testing import CliRunner

from foldin.cli import cli
from foldin.core.errors import InvalidInput


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_folder_store_moves_to_redis(trained_folder, redis_url, tmp_path):
    saved = json.loads(run("export", tmp_path / "out", "--store", trained_folder, "--json"))
    assert (saved["users"], saved["items"], saved["model"]) == (300, 160, "v1")
    assert "Imported." in run("import", tmp_path / "out", "--store", redis_url)
    assert f"{saved['records']:,} records of 300 users and 160 items" in run(
        "export", tmp_path / "again", "--store", redis_url
    )


def test_an_empty_store_is_refused_and_leaves_no_empty_backup(store, store_url, tmp_path):
    with pytest.raises(InvalidInput, match="the store is empty"):
        run("export", tmp_path / "out", "--store", store_url)
    assert not (tmp_path / "out").exists()


def test_an_export_overwrites_nothing(trained_folder, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "users.jsonl").write_text("mine")
    with pytest.raises(InvalidInput, match="not empty"):
        run("export", tmp_path / "out", "--store", trained_folder)
    assert (tmp_path / "out" / "users.jsonl").read_text() == "mine"
