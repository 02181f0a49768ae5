"""The console, as an operator uses it."""

import json
import os
import re
import subprocess
from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect

from foldin.core.settings import Settings, TrainingSettings
from foldin.core.store.opening import open_store
from foldin.sample import films_of
from foldin.trainer.pipeline import train
from tests.calls import history_of, ids, list_of, new_fan, new_id, ok, rate, refusal, send_event

KEY = "the-key"
HOSTILE_ID = "a/b?c#d&'$(id)\"<b>"
HOSTILE_TITLE = "Hostile <img src=x onerror=alert(1)></script><b>&amp;"


@pytest.fixture(scope="module")
def service(serve_for_module, copy_trained, tmp_path_factory):
    settings = Settings(store=copy_trained(tmp_path_factory.mktemp("console") / "store"))
    with open_store(settings) as store:
        train(store, settings, TrainingSettings(seed=1))
    return serve_for_module(settings.store, api_key=KEY)


@pytest.fixture
def visit(page, service):
    page.add_init_script(f"sessionStorage['foldin-api-key'] = '{KEY}'")

    def visit(name="", **query):
        page.goto(f"{service.url}/console#/{name}?{urlencode(query)}")

    return visit


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def title_of(service, item_id):
    return ok(service.http.get(f"/v1/items/{item_id}"))["title"]


def search_and_rate(page, title):
    page.get_by_label("Search by title").fill(title)
    match = page.get_by_label("Matches").get_by_role("group", name=title, exact=True)
    button(match, "Rate 5").click()


def listed_titles(page):
    return card(page, "Recommendations").locator(".title a")


def run_copied_command(page):
    button(page, "Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()")
    environment = os.environ | {"FOLDIN_API_KEY": KEY, "no_proxy": "127.0.0.1"}
    assert KEY not in command
    return json.loads(subprocess.check_output(["sh", "-c", command], env=environment))


def test_the_files_need_no_key_but_the_data_do(service):
    with service.client(headers={}) as stranger:
        policy = stranger.get("/console").headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
        assert stranger.get("/console/", follow_redirects=True).url.path == "/console"
        refusal(stranger.get("/console/%2E%2E/files.py"), 404)
        refusal(stranger.get("/v1/overview"), 401)


def test_it_asks_for_the_key_until_it_is_right(page, service):
    page.goto(f"{service.url}/console")
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type("wrong ключ\n")
    expect(page.get_by_role("alert")).to_have_text("The service refused that key.")
    page.keyboard.type(f"{KEY}\n")
    expect(listed_titles(page)).to_have_count(10)


def test_the_list_follows_a_visitor_who_is_stored_only_on_request(page, visit, service):
    def traces():
        with open_store(Settings(store=service.settings["store"])) as store:
            return store.write_count(), ok(service.http.get("/v1/models"))

    before, films = traces(), films_of("Horror", 3)
    visit()
    for film in films:
        search_and_rate(page, title_of(service, film))
    expect(card(page, "The same request")).to_contain_text(f'"{films[-1]}"')
    listed = card(page, "Recommendations")
    expect(listed.get_by_role("status")).to_contain_text(re.compile(r"personalized.*\d ms"))
    expect(listed).to_contain_text(re.compile(r"Because of The .*\d\.\dpredicted"))
    assert button(listed, "Horror").count() >= 5
    assert traces() == before

    button(page, f"Remove {title_of(service, films.pop())}").click()
    page.get_by_text("Store this history").click()
    page.get_by_label("For the user with the id").fill(user := new_id())
    button(page, "Store").click()
    expect(page.get_by_role("heading", name=user)).to_be_visible()
    stored = history_of(service.http, user)["ratings"]
    assert [(each["item_id"], each["rating"]) for each in stored] == [(film, 5) for film in films]


def test_the_options_shape_the_list_and_its_command(page, visit):
    visit()
    page.get_by_label("Filter").fill('{"genre": "Comedy"}')
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("genres")
    page.get_by_label("Filter").fill('{"genres": "Comedy"}')
    page.get_by_label("Diversity").press("ArrowRight")
    expect(card(page, "The same request")).to_contain_text('"diversity":0.1')
    expect(button(page, "Comedy")).to_have_count(10)
    titles = [item["attributes"]["title"] for item in run_copied_command(page)["items"]]
    expect(listed_titles(page)).to_have_text(titles)

    button(page, "Comedy").first.click()
    expect(page.get_by_label("Filter")).to_have_value("")
    page.get_by_label("Exploration").press("End")
    expect(card(page, "Recommendations")).to_contain_text("Little shown")


def test_hostile_titles_and_ids_stay_text(page, visit, service):
    item = {"title": HOSTILE_TITLE, "<i>name": HOSTILE_TITLE}
    ok(service.http.put(f"/v1/items/{quote(HOSTILE_ID, safe='')}", json=item))
    rate(service.http, HOSTILE_ID, [HOSTILE_ID])
    visit("users", id=HOSTILE_ID)
    expect(page.locator("h1")).to_have_text(HOSTILE_ID)
    card(page, "History").get_by_role("link", name=HOSTILE_TITLE).click()
    expect(page.locator("h1")).to_have_text(HOSTILE_TITLE)
    expect(card(page, "Attributes")).to_contain_text(f"<i>name{HOSTILE_TITLE}")
    expect(page.locator("main img, main i, main script")).to_have_count(0)

    visit()
    search_and_rate(page, HOSTILE_TITLE)
    page.get_by_label("Filter").fill(json.dumps({"item_id": HOSTILE_ID}))
    page.keyboard.press("Enter")
    expect(card(page, "Recommendations")).to_contain_text("No item qualifies.")
    button(page, f"Remove {HOSTILE_TITLE}").click()
    expect(listed_titles(page)).to_have_text([HOSTILE_TITLE])
    assert ids(run_copied_command(page)) == [HOSTILE_ID]


def test_a_users_page_explains_their_list_and_deletes_them(page, visit, service):
    user = new_fan(service.http, "Crime")
    rate(service.http, user, films_of("Drama", 7), rating=1)
    ok(service.http.patch(f"/v1/users/{user}", json={"region": "north"}))
    visit("users")
    page.get_by_label("User id").fill(user)
    page.keyboard.press("Enter")
    button(page, "Show more").click()
    expect(card(page, "History").get_by_role("listitem")).to_have_count(12)
    expect(card(page, "Attributes")).to_contain_text("north")
    expect(card(page, "Similar users").get_by_role("link")).to_have_count(5)
    expect(card(page, "Recommendations")).to_contain_text("Because of")

    button(page, "Delete user").click()  # Playwright answers no
    assert history_of(service.http, user)["ratings"]
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete user").click()
    expect(page.locator("h1")).to_have_text("Users")
    refusal(service.http.get(f"/v1/users/{user}"), 404)
    visit("users", id=user)
    expect(page.get_by_role("alert")).to_contain_text("there is no user")


def test_an_items_page_shows_its_neighbours_and_hides_it(page, visit, service):
    def popular():
        return ids(ok(service.http.get("/v1/popular")))

    top = popular()[0]
    visit("items")
    page.get_by_label("Search by title").fill(top)
    page.get_by_label("Matches").get_by_role("link").first.click()
    expect(card(page, "Audience").get_by_role("link")).to_have_count(8)
    page.get_by_label("Kind").select_option("content")
    alike = ids(ok(service.http.get(f"/v1/items/{top}/similar?by=content")))
    titles = [title_of(service, each) for each in alike]
    expect(card(page, "Similar items").get_by_role("link")).to_have_text(titles)

    button(page, "Hide from lists").click()
    expect(page.get_by_text("Hidden from every list")).to_be_visible()
    assert top not in popular()
    button(page, "Show in lists").click()
    expect(button(page, "Hide from lists")).to_be_visible()
    assert top in popular()


def test_the_overview_counts_traffic_but_not_itself(service):
    before = ok(service.http.get("/v1/overview"))["traffic"]
    for path in ("/console", "/metrics", "/v1/newest", "/v1/newest"):
        service.http.get(path)
    after = ok(service.http.get("/v1/overview"))["traffic"]
    assert after["requests"] == before["requests"] + 2
    assert after["lists_by_strategy"]["newest"] == 2


def test_the_overview_follows_the_service(page, visit, service):
    visit("overview")
    expect(page.locator(".tile").first).to_contain_text("Users300")
    ok(service.http.get("/v1/trending"))
    expect(card(page, "Lists by strategy")).to_contain_text("trending")
    expect(card(page, "Requests a second").locator(".point").first).to_be_attached()
    expect(page.locator(".tiles")).to_contain_text(re.compile(r"Median latency[≤>] [\d.]+ m?s"))


def test_versions_are_compared_rolled_back_and_tried(page, visit, service):
    def shares():
        return [each["share"] for each in ok(service.http.get("/v1/models"))["versions"]]

    newest = ok(service.http.post("/v1/models/v2/activate"))["versions"][0]
    served = list_of(service.http, user := new_id())
    send_event(service.http, user, ids(served)[0], request_id=served["request_id"])
    visit("models")
    baseline = newest["info"]["metrics"]["baseline_rmse"]
    expect(card(page, "Versions")).to_contain_text(f"biases alone: {baseline:.3f}")
    expect(card(page, "Training").locator(".legendtext")).to_have_text(["training", "validation"])
    expect(card(page, "Training")).to_contain_text(re.compile(r"MBLoad time[\d.]+ m?s"))
    expect(card(page, "A/B results").locator("tbody tr:first-child td").nth(2)).to_have_text("1")

    button(page, "Roll back to v1").click()
    expect(page.get_by_text("v1 is serving, and stays")).to_be_visible()
    assert shares() == [0, 1]
    button(page, "Start trial").click()
    expect(page.get_by_text("v2 is on trial")).to_be_visible()
    assert shares() == [0.1, 0.9]
    button(page, "Follow training again").click()
    expect(page.get_by_text("until a newer version is trained")).to_be_visible()


def test_the_page_follows_the_systems_light_or_dark(page, visit):
    def lightness(style):
        colour = page.evaluate(f"getComputedStyle(document.body).{style}")
        return sum(map(int, re.findall(r"\d+", colour)[:3]))

    visit()
    assert lightness("color") < lightness("backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert lightness("color") > lightness("backgroundColor")


def test_every_page_fits_a_phone(page, visit):
    page.set_viewport_size({"width": 360, "height": 740})
    for name, query, last in [
        ("", {}, "The same request"),
        ("overview", {}, "Lists by strategy"),
        ("users", {"id": "user-1"}, "Similar users"),
        ("items", {"id": "film-1"}, "Similar items"),
        ("models", {}, "A/B results"),
    ]:
        visit(name, **query)
        expect(card(page, last)).to_be_visible()
        expect(page.get_by_text("Loading…")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, name


def test_an_empty_store_says_what_to_do_and_a_lost_service_is_reported(page, serve, tmp_path):
    service = serve(tmp_path / "store")
    page.goto(f"{service.url}/console#/overview")
    expect(card(page, "The store is empty")).to_contain_text("foldin import")
    send_event(service.http, "ada", "sku-9")
    page.get_by_role("link", name="Try it").click()
    expect(card(page, "There is no model yet")).to_contain_text("foldin train")
    button(page, "Like").click()
    expect(card(page, "The same request")).to_contain_text('{"item_id":"sku-9","type":"like"}')

    service.kill()
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("alert")).to_contain_text("The service does not answer.")
