"""Metrics and logs."""

from tests.calls import list_of, new_fan, new_id, ok
from tests.service_process import eventually

ROUTE = "/v1/users/{user_id}/recommendations"


def test_a_scrape_adds_up_all_workers(site, workers):
    def served():
        return site.metric("foldin_request_seconds_count", route="/v1/newest", status="200")

    before = served()
    for http in workers * 3:
        ok(http.get("/v1/newest"))
        ok(http.get("/healthz"))  # a request is counted just after its reply
    assert served() == before + 6
    assert site.metric("foldin_workers") == 2
    assert site.metric("foldin_hot_users") >= 2 * 299
    assert site.metric("foldin_model_age_seconds") > 0


def test_lists_are_counted_by_strategy_and_by_where_their_user_was_found(sqlite_site, http):
    def counts():
        kinds = [("personalized", "cold"), ("personalized", "hot"), ("popular", "unknown")]
        return [sqlite_site.metric("foldin_lists_total", strategy=s, user=u) for s, u in kinds]

    cold, hot, unknown = counts()
    user = new_fan(http, "Drama")
    ok(http.post("/v1/recommendations", json=[{"user_id": user}]))  # a batch changes nothing
    for each in (user, user, user, new_id()):
        list_of(http, each)
    assert counts() == [cold + 1, hot + 2, unknown + 1]


def test_unknown_paths_share_one_label(http):
    http.get(f"/{(path := new_id())}")
    assert path not in http.get("/metrics").text


def test_a_request_is_logged_as_json_under_the_id_in_its_reply(sqlite_site, http):
    request_id = http.get("/v1/users/user-1/recommendations?k=0").headers["x-request-id"]
    (line,) = eventually(
        lambda: [line for line in sqlite_site.log_lines() if line.get("request_id") == request_id]
    )
    assert line.items() >= {"level": "info", "method": "GET", "route": ROUTE, "status": 422}.items()


def test_the_callers_own_request_id_is_kept_if_it_is_plain(http):
    def answered(sent):
        return http.get("/healthz", headers={"X-Request-Id": sent}).headers["x-request-id"]

    assert answered("trace-17") == "trace-17"
    assert "level" not in answered('", "level": "x')
