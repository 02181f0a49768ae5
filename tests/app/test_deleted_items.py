from tests.calls import list_of, new_id, ok, rate, refusal


def test_deleting_an_unknown_item_leaves_no_trace(http):
    url = f"/v1/items/{new_id()}"
    ok(http.delete(url))
    assert refusal(http.get(url), 404).startswith("there is no item")
    assert ok(http.patch(url, json={"available": False}))["available"] is False


def test_a_deleted_item_is_no_reason_for_another(trained_folder, serve):
    def reasons():
        items = list_of(http, "ada", explain=True)["items"]
        return {source for item in items for source in item["because"]["items"]}

    http = serve(trained_folder).http
    rate(http, "ada", ["film-1", "film-2", "film-3"])
    source = min(reasons())
    ok(http.delete(f"/v1/items/{source}"))
    assert source not in reasons()
