"""`foldin recommend`, for one user and for a mailing."""

import csv
import json
import subprocess

import pytest
from typer.testing import CliRunner

from foldin.cli import cli
from foldin.cli.loading import import_files
from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings
from foldin.core.store.opening import open_store
from tests.calls import ids, list_of
from tests.service_process import FOLDIN


@pytest.fixture
def recommend(trained_folder):
    def run(*arguments, store=trained_folder):
        command = ["recommend", *map(str, arguments), "--store", store]
        return CliRunner().invoke(cli, command, catch_exceptions=False).stdout

    return run


@pytest.fixture
def odd_text(trained_folder, tmp_path):
    """A user and an item whose text a spreadsheet or a terminal would act on."""
    events, items = tmp_path / "events.jsonl", tmp_path / "items.jsonl"
    events.write_text(json.dumps({"user_id": "=1+1", "item_id": "film-1"}))
    items.write_text(json.dumps({"item_id": "@odd", "title": "-2+3\x1b[2J", "margin": -4}))
    settings = Settings(store=trained_folder)
    with open_store(settings) as store:
        import_files(store, settings, events, items=items)


def test_one_users_list_is_a_table_with_titles(recommend):
    header, *rows = recommend("user-1", "-k", 3).splitlines()
    assert header.split() == ["rank", "item_id", "score", "predicted_rating", "title"]
    assert [row.split()[0] for row in rows] == ["1", "2", "3"]
    assert all("The " in row for row in rows)


def test_the_list_is_the_one_that_the_service_gives(recommend, serve, trained_folder):
    printed = json.loads(recommend("user-1", "--json"))
    assert (printed["user_id"], printed["strategy"]) == ("user-1", "personalized")
    assert ids(printed) == ids(list_of(serve(trained_folder).http, "user-1"))


def test_the_same_records_give_the_same_list_on_both_stores(recommend, copy_trained, redis_url):
    on_redis = recommend("user-1", "--json", store=copy_trained(redis_url))
    assert ids(json.loads(on_redis)) == ids(json.loads(recommend("user-1", "--json")))


def test_an_unknown_user_gets_the_cold_start_list(recommend):
    printed = json.loads(recommend("nobody", "--json"))
    assert (printed["strategy"], len(printed["items"])) == ("popular", 10)


def test_everybodys_lists_take_the_list_options(recommend, tmp_path, sample):
    out = tmp_path / "mailing.csv"
    options = ["--where", '{"genres": "Comedy"}', "--exclude", "film-3", "--fields", "genres"]
    recommend("--all", "--out", out, "-k", 2, "--explain", *options)
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert len({row["user_id"] for row in rows}) == 300
    assert all("Comedy" in row["genres"] and row["because"] for row in rows)
    assert "film-3" not in {row["item_id"] for row in rows}
    seen = {tuple(row[:2]) for row in csv.reader(sample.ratings.read_text().splitlines())}
    assert not seen & {(row["user_id"], row["item_id"]) for row in rows}


def test_a_mailing_writes_nothing_to_the_store(recommend, trained_folder, tmp_path):
    with open_store(Settings(store=trained_folder)) as store:
        writes = store.write_count()
        recommend("--all", "--out", tmp_path / "mailing.jsonl")
        assert (store.write_count(), store.read_counts()) == (writes, {})
    lines = (tmp_path / "mailing.jsonl").read_text().splitlines()
    assert [len(json.loads(line)["items"]) for line in lines] == [10] * 300


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(recommend, odd_text):
    text = recommend("--all", "--where", '{"item_id": "@odd"}', "--fields", "title,margin")
    row = next(row for row in csv.DictReader(text.splitlines()) if "1+1" in row["user_id"])
    assert (row["user_id"], row["item_id"], row["title"][:5]) == ("'=1+1", "'@odd", "'-2+3")
    assert row["margin"] == "-4"


def test_text_stays_text_in_a_terminal(recommend, odd_text):
    assert "-2+3 [2J" in recommend("user-1", "--where", '{"item_id": "@odd"}')


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "USER"),
        (["user-1", "--all"], "USER"),
        (["user-1", "-k", 0], "--k"),
        (["user-1", "--rank-by", "age"], "--rank-by"),
        (["user-1", "--where", "{"], "--where"),
        (["--all", "--out", "mailing.xlsx"], "--out"),
    ],
)
def test_a_mistake_names_its_flag(recommend, arguments, named):
    with pytest.raises(InvalidInput, match=named):
        recommend(*arguments)


def test_a_failed_mailing_leaves_the_last_one_whole(recommend, tmp_path):
    out = tmp_path / "mailing.csv"
    out.write_text("last week's")
    with pytest.raises(InvalidInput, match="colour"):
        recommend("--all", "--out", out, "--where", '{"colour": "red"}')
    assert out.read_text() == "last week's"
    assert not list(tmp_path.glob("*.partial"))


def test_a_store_with_no_items_is_explained(tmp_path):
    run = subprocess.run([FOLDIN, "recommend", "ada"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 1
    assert "foldin import" in run.stderr
