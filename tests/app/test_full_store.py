"""Routes that only read still answer when the store is full."""

from tests.calls import list_of, ok


def test_the_operators_reads_answer_while_counts_cannot_be_saved(serve, copy_trained, start_redis):
    redis = start_redis()
    http = serve(copy_trained(redis.url)).http
    redis.client.config_set("maxmemory", 1)
    for path in (
        *["/v1/models"] * 3,
        "/v1/overview",
        "/v1/items/film-1",
        "/v1/items?q=the",
        "/v1/items/film-1/audience",
        "/v1/users/user-1/similar",
    ):
        list_of(http, "user-1")
        ok(http.get(path))
