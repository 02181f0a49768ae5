"""`foldin evaluate --report`."""

import json
import re

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from foldin.cli import cli
from foldin.cli.loading import import_files
from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings
from foldin.core.store.opening import open_store

HOSTILE = "</script><b>x</b><a href='//x'>&lt;"


def evaluate(store, *options):
    arguments = ["evaluate", "--store", str(store), *map(str, options)]
    return CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout


def imported(folder, records, items=None):
    settings = Settings(store=str(folder / "store"))
    with open_store(settings) as store:
        import_files(store, settings, records, items=items)
    return settings.store


def test_the_report_draws_the_evaluation_and_keeps_titles_as_text(page, sample, tmp_path):
    items, report = tmp_path / "items.csv", tmp_path / "report.html"
    rows = [f'film-{n},"{HOSTILE}",{("<i>a", "b")[n % 2]},{"xy"[n > 9]}' for n in range(1, 161)]
    items.write_text("\n".join(["item_id,title,<u>kind,shelf", *rows]))
    store = imported(tmp_path, sample.ratings, items)
    options = ["--json", "--split", "user", "--report", report]
    measured = json.loads(evaluate(store, *options))["groups"]["all"]

    page.goto(report.as_uri())
    expect(page.locator("main")).to_have_css("display", "grid")
    for system, metric in [("foldin", "ndcg"), ("popularity", "ndcg"), ("bias_only", "rmse")]:
        expect(page.locator("main")).to_contain_text(f"{measured[system][metric]:.4f}")
    for title, legend in {
        "Lists by history length": ["foldin", "popularity"],
        "Ratings by history length": ["foldin", "biases alone"],
        "Popularity bias": ["foldin", "popularity", "what users liked"],
        "Learning curves": ["training", "validation"],
        "Map of items": ["<i>a", "b"],
    }.items():
        expect(page.get_by_role("region", name=title).locator(".legendtext")).to_have_text(legend)
    expect(page.get_by_role("region", name="Map of users").locator(".point")).to_have_count(300)
    assert not re.search(r"user-\d", page.locator("main").inner_html())

    item_map = page.get_by_role("region", name="Map of items")
    expect(item_map.get_by_role("option")).to_have_text(["<u>kind", "shelf"])
    item_map.get_by_label("Colour by").select_option("shelf")
    expect(item_map.locator(".legendtext")).to_have_text(["x", "y"])
    item_map.locator(".point").first.hover(force=True)
    expect(item_map.locator(".hovertext")).to_have_text(HOSTILE)


def test_a_few_clicks_make_a_report_without_what_they_cannot_show(page, tmp_path):
    clicks, report = tmp_path / "clicks.csv", tmp_path / "report.html"
    rows = [f"u{user},i{(user + step) % 12}" for user in range(6) for step in range(6)]
    clicks.write_text("\n".join(["user_id,item_id", *rows]))
    evaluate(imported(tmp_path, clicks), "--report", report)
    page.goto(report.as_uri())
    expect(page.get_by_role("heading", name="Lists of 10")).to_be_visible()
    expect(page.get_by_role("heading", name=re.compile("atings|curves|of users"))).to_have_count(0)


@pytest.mark.parametrize("name", ["ratings.csv", "missing/report.html"])
def test_a_wrong_file_is_refused_before_any_work(name, tmp_path):
    with pytest.raises(InvalidInput, match="--report"):
        evaluate(tmp_path / "store", "--report", tmp_path / name)
    assert not list(tmp_path.iterdir())
