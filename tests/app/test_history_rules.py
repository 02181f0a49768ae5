"""Writes whose records clash, come from a clock that runs ahead, or meet a long history."""

import asyncio
import time
from collections import Counter

import pytest
from starlette.exceptions import HTTPException

from foldin.app.schemas.writes import Event
from foldin.app.serving.attribution import ServedList
from foldin.app.serving.histories import _Addition
from foldin.app.serving.token_gate import MAX_WAITING, TokenGate
from foldin.app.serving.tokens import Claim, Tokens, _signature
from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.catalogue.item import Item
from foldin.core.data.event_types import EventTypes
from foldin.core.data.history import History, Record
from foldin.core.data.user import User
from tests.calls import history_of, new_id, ok, rate, send_event


def test_a_merge_keeps_purchases_that_share_an_event_id_and_their_retries_pass(http):
    account, visitor = new_id(), new_id()
    send_event(http, account, "film-1", type="purchase", event_id="1")
    send_event(http, visitor, "film-2", type="purchase", event_id="1")
    ok(http.post(f"/v1/users/{account}/merge", json={"from_user_id": visitor}))
    for film in ("film-1", "film-2"):
        send_event(http, account, film, type="purchase", event_id="1")
    assert [each["item_id"] for each in history_of(http, account)["events"]] == ["film-1", "film-2"]


@pytest.mark.parametrize(("ahead", "kept"), [(None, 1), (-1, 1), (60, 1), (-3600, 5)])
def test_a_rating_stamped_ahead_gives_way_to_the_next_but_not_to_an_old_one(http, ahead, kept):
    user = new_id()
    rate(http, user, ["film-1", "film-2"], 5, timestamp=time.time() + 240)
    rate(http, user, ["film-1"], 1, timestamp=ahead and time.time() + ahead)
    ratings = {each["item_id"]: each["rating"] for each in history_of(http, user)["ratings"]}
    assert ratings == {"film-1": kept, "film-2": 5}


def test_crediting_many_lists_does_not_go_through_the_history_for_each(monkeypatch):
    catalogue, passes = Catalogue(), Counter()
    catalogue.update([(0, Item("film", 0))], 1)
    for name in ("merged", "lacks", "keeping", "__iter__"):

        def counted(*arguments, name=name, method=getattr(History, name)):  # noqa: B008
            passes[name] += 1
            return method(*arguments)

        monkeypatch.setattr(History, name, counted)
    click = Event.model_construct(user_id="bot", item_id="film")
    given = [(click, 200 + n, ServedList("v1", "users", n)) for n in range(100)]
    addition = _Addition(catalogue, EventTypes(), given)
    addition(User(History.of([Record(0, "click", None, 39), Record(0, "impression", None, 99)])))
    assert sorted(served.served_at for served in addition.credited) == list(range(40, 100))
    assert passes.total() <= 3


def test_a_users_tokens_take_turns_and_hold_up_nobody_else():
    class HeldCommits:
        def __init__(self):
            self.users, self.release = [], asyncio.Event()

        async def write(self, edits, _):
            self.users += edits
            await self.release.wait()

    async def flood():
        commits = HeldCommits()
        gate = TokenGate(commits, None, Tokens(b"secret", []))
        users = ["bot"] * (MAX_WAITING + 1) + ["ada"]
        writes = [gate.write(Claim(user, 0), {user: lambda each: each}) for user in users]
        outcomes = asyncio.gather(*writes, return_exceptions=True)
        await asyncio.sleep(0)
        assert commits.users == ["bot", "ada"]
        commits.release.set()
        (refused,) = filter(None, await outcomes)
        assert isinstance(refused, HTTPException)
        assert refused.status_code == 429
        assert commits.users.count("bot") == MAX_WAITING

    asyncio.run(flood())


def test_a_token_with_no_time_of_issue_counts_as_older_than_any_deletion():
    tokens, claim = Tokens(b"secret", []), b"user.616461.%d" % (time.time() + 900)
    assert tokens.verify(claim + b"." + _signature(tokens._keys[0], claim)) == Claim("ada", 0)
