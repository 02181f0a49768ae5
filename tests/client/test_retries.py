"""A real service, behind a network that loses replies or a proxy that turns requests away."""

import asyncio
import socket
import time

import httpx
import pytest

from foldin import ApiError, AsyncClient, Client, InvalidRequest, Unavailable


class Network(httpx.MockTransport):
    """Meets each request with the next mishap: an error after the service has done its work, or
    a proxy's own reply. With none left, it lets requests through."""

    def __init__(self, *mishaps):
        super().__init__(self._carry)
        self.mishaps = list(mishaps)
        self.tries = 0

    def _carry(self, request):
        self.tries += 1
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if isinstance(mishap, httpx.Response):
            return mishap
        with httpx.HTTPTransport() as real:
            reply = real.handle_request(request)
            content = reply.read()
        if mishap:
            raise mishap
        return httpx.Response(reply.status_code, headers=reply.headers, content=content)


def two_lost_replies():
    return Network(httpx.ReadTimeout("lost"), httpx.RemoteProtocolError("cut off"))


@pytest.fixture
def pauses(monkeypatch, service):
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    return taken


@pytest.fixture
def behind(service, key, pauses):
    return lambda network, **options: Client(
        service.url, key, timeout=60, transport=network, **options
    )


@pytest.mark.parametrize("given", [{}, {"event_id": "order-1"}, {"timestamp": 1_700_000_000}])
def test_an_event_whose_replies_are_lost_counts_once(behind, client, user, given):
    network = two_lost_replies()
    behind(network).track(user, "film-1", "purchase", **given)
    assert network.tries == 3
    assert len(client.history(user)["events"]) == 1


def test_equal_events_in_a_repeated_batch_each_count_once(behind, client, user):
    event = {"user_id": user, "item_id": "film-1"}
    behind(two_lost_replies()).add_events([event, event])
    assert len(client.history(user)["events"]) == 2
    assert list(event) == ["user_id", "item_id"]


def test_an_event_with_a_time_counts_once_even_if_the_caller_sends_it_again(client, user):
    for _ in range(2):
        client.track(user, "film-1", timestamp="2024-05-31T12:00:00Z")
    assert len(client.history(user)["events"]) == 1


def test_a_repeated_rating_or_click_is_credited_to_its_list_once(behind, client, user):
    def picks():
        return sum(each["click_through"]["picks"] for each in client.models()["versions"])

    before, shown = picks(), client.recommend(user)
    first, second, *_ = (item["item_id"] for item in shown["items"])
    behind(two_lost_replies()).rate(user, first, 5, request_id=shown["request_id"])
    behind(two_lost_replies()).track(user, second, request_id=shown["request_id"])
    assert picks() == before + 2
    assert len(client.history(user)["ratings"]) == 1


def test_a_repeated_merge_or_deletion_succeeds_and_doubles_nothing(behind, client, user):
    client.track(f"{user}-visitor", "film-1")
    behind(two_lost_replies()).merge_users(user, from_user_id=f"{user}-visitor")
    assert len(client.history(user)["events"]) == 1
    behind(two_lost_replies()).delete_user(user)
    assert not client.history(user)["events"]


def test_the_async_client_retries_in_the_same_way(service, key, client, user):
    network = Network(httpx.ReadTimeout("lost"))
    asyncio.run(AsyncClient(service.url, key, timeout=60, transport=network).track(user, "film-1"))
    assert network.tries == 2
    assert len(client.history(user)["events"]) == 1


def test_pauses_grow_and_then_the_last_error_is_raised(behind, pauses):
    with pytest.raises(Unavailable, match="502 Bad Gateway"):
        behind(Network(*[httpx.Response(502, html="<h1>Oops</h1>")] * 4)).popular()
    assert len(pauses) == 3
    assert pauses == sorted(pauses)


def test_retry_after_is_obeyed_unless_it_is_too_long(behind, pauses):
    assert behind(Network(httpx.Response(429, headers={"Retry-After": "7"}))).popular()["items"]
    with pytest.raises(Unavailable) as refusal:
        behind(Network(httpx.Response(503, headers={"Retry-After": "600"}))).popular()
    assert refusal.value.retry_after == 600
    assert list(map(int, pauses)) == [7]


def test_what_would_only_fail_again_is_not_repeated(behind, pauses):
    with pytest.raises(InvalidRequest):
        behind(Network()).popular(k=0)
    with pytest.raises(ApiError, match="500"):
        behind(Network(httpx.Response(500))).popular()
    assert not pauses


def test_a_service_that_hangs_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with Client(url, timeout=0.05, retries=0) as client, pytest.raises(Unavailable) as failure:
            client.popular()
    assert failure.value.status is None
    assert isinstance(failure.value.__cause__, httpx.TimeoutException)
