"""The methods of both clients, one per route. On `AsyncClient` they are awaited."""

from collections.abc import Iterable
from typing import Unpack

from foldin.client import arguments, replies
from foldin.client.arguments import Attributes, Id
from foldin.client.binding import route
from foldin.client.call import Call, checked_id, path_segment, without_none
from foldin.client.replies import Accepted, Document, ItemList, UserList
from foldin.client.retries import with_event_id


class Routes:
    # Feedback

    @route
    def rate(
        self, user_id: Id, item_id: Id, rating: float, **more: Unpack[arguments.FeedbackOptionsDict]
    ) -> Call[Accepted]:
        """Store a rating. Of a user's ratings of an item, the newest counts."""
        record = {"user_id": user_id, "item_id": item_id, "rating": rating, **more}
        return Call("POST", "/v1/ratings", record)

    @route
    def track(
        self,
        user_id: Id,
        item_id: Id,
        type: str = "click",
        **more: Unpack[arguments.EventOptionsDict],
    ) -> Call[Accepted]:
        """Store an event."""
        record = {"user_id": user_id, "item_id": item_id, "type": type, **more}
        return Call("POST", "/v1/events", with_event_id(record))

    @route
    def add_ratings(self, ratings: Iterable[arguments.RatingDict]) -> Call[Accepted]:
        """Store up to 1,000 ratings; none if one is invalid."""
        return Call("POST", "/v1/ratings", list(ratings))

    @route
    def add_events(self, events: Iterable[arguments.EventDict]) -> Call[Accepted]:
        """Store up to 1,000 events; none if one is invalid."""
        return Call("POST", "/v1/events", list(map(with_event_id, events)))

    @route
    def history(self, user_id: Id, item_id: Id | None = None) -> Call[replies.UserHistory]:
        """A user's ratings and events, of one item or of all."""
        return Call("GET", f"{_user(user_id)}/history", query={"item_id": item_id})

    @route
    def take_back(self, user_id: Id, item_id: Id) -> Call[None]:
        """Remove a user's rating and events for one item."""
        return Call("DELETE", f"{_user(user_id)}/history", query={"item_id": checked_id(item_id)})

    @route
    def delete_history(self, user_id: Id) -> Call[None]:
        """Remove all of a user's ratings and events."""
        return Call("DELETE", f"{_user(user_id)}/history")

    # Lists

    @route
    def recommend(
        self, user_id: Id | None = None, **options: Unpack[arguments.RecommendOptionsDict]
    ) -> Call[ItemList]:
        """The best items for any mix of a user, an anonymous history, a cart and tags."""
        body = without_none({"user_id": user_id, **options})
        return Call("POST", "/v1/recommendations", body)

    @route
    def recommend_many(self, requests: Iterable[arguments.ListRequestDict]) -> Call[list[ItemList]]:
        """Up to 1,000 lists. They neither make users hot nor count as served."""
        return Call("POST", "/v1/recommendations", list(map(without_none, requests)))

    @route
    def similar_items(
        self, item_id: Id, **options: Unpack[arguments.SimilarOptionsDict]
    ) -> Call[ItemList]:
        """Items that are similar to this one by taste, co-occurrence or content."""
        return Call("GET", f"{_item(item_id)}/similar", query=options)

    @route
    def popular(self, **options: Unpack[arguments.GeneralOptionsDict]) -> Call[ItemList]:
        """The items with positive interactions from the most users."""
        return Call("GET", "/v1/popular", query=options)

    @route
    def trending(self, **options: Unpack[arguments.GeneralOptionsDict]) -> Call[ItemList]:
        """The items with recent positive interactions from the most users."""
        return Call("GET", "/v1/trending", query=options)

    @route
    def newest(self, **options: Unpack[arguments.GeneralOptionsDict]) -> Call[ItemList]:
        """Items by `created_at`, the latest first."""
        return Call("GET", "/v1/newest", query=options)

    @route
    def predict(self, pairs: Iterable[arguments.PairDict]) -> Call[replies.Predictions]:
        """Up to 1,000 predicted ratings, in order."""
        return Call("POST", "/v1/predictions", list(pairs))

    # Items

    @route
    def get_item(self, item_id: Id) -> Call[Document]:
        """An item's id and attributes."""
        return Call("GET", _item(item_id))

    @route
    def replace_item(self, item_id: Id, attributes: Attributes) -> Call[Document]:
        """Add an item, replace all its attributes, or bring a deleted one back."""
        return Call("PUT", _item(item_id), attributes)

    @route
    def update_item(self, item_id: Id, attributes: Attributes) -> Call[Document]:
        """Add an item, or merge attributes into it. None removes an attribute."""
        return Call("PATCH", _item(item_id), attributes)

    @route
    def update_items(self, items: Iterable[Attributes]) -> Call[Accepted]:
        """`update_item` for up to 1,000 items, each with its `item_id`."""
        return Call("POST", "/v1/items", list(items))

    @route
    def delete_item(self, item_id: Id) -> Call[None]:
        """Keep an item out of every list until `replace_item` brings it back."""
        return Call("DELETE", _item(item_id))

    @route
    def search_items(self, text: str, *, k: int = 10) -> Call[replies.FoundItems]:
        """Find items by their title."""
        return Call("GET", "/v1/items", query={"q": text, "k": k})

    @route
    def audience(
        self, item_id: Id, *, k: int = 10, seen: arguments.Seen = "exclude"
    ) -> Call[UserList]:
        """The recently active users whose taste is closest to an item."""
        return Call("GET", f"{_item(item_id)}/audience", query={"k": k, "seen": seen})

    # Users

    @route
    def get_user(self, user_id: Id) -> Call[Document]:
        """A user's id and attributes."""
        return Call("GET", _user(user_id))

    @route
    def replace_user(self, user_id: Id, attributes: Attributes) -> Call[Document]:
        """Add a user, or replace all their attributes. Their history stays."""
        return Call("PUT", _user(user_id), attributes)

    @route
    def update_user(self, user_id: Id, attributes: Attributes) -> Call[Document]:
        """Add a user, or merge attributes into them. None removes an attribute."""
        return Call("PATCH", _user(user_id), attributes)

    @route
    def update_users(self, users: Iterable[Attributes]) -> Call[Accepted]:
        """`update_user` for up to 1,000 users, each with their `user_id`."""
        return Call("POST", "/v1/users", list(users))

    @route
    def delete_user(self, user_id: Id) -> Call[None]:
        """Remove a user's history, attributes and vectors."""
        return Call("DELETE", _user(user_id))

    @route
    def merge_users(self, user_id: Id, *, from_user_id: Id) -> Call[None]:
        """Move a visitor's history and attributes to this user."""
        return Call("POST", f"{_user(user_id)}/merge", {"from_user_id": from_user_id})

    @route
    def similar_users(self, user_id: Id, *, k: int = 10) -> Call[UserList]:
        """The recently active users whose taste is closest to this one's."""
        return Call("GET", f"{_user(user_id)}/similar", query={"k": k})

    @route
    def create_token(self, user_id: Id, *, expires_in: int | None = None) -> Call[replies.Token]:
        """A token with which a browser acts for one user, for `expires_in` seconds."""
        body = without_none({"user_id": user_id, "expires_in": expires_in})
        return Call("POST", "/v1/tokens", body)

    # Operations

    @route
    def models(self) -> Call[replies.Models]:
        """The model versions, with their metrics and click-through."""
        return Call("GET", "/v1/models")

    @route
    def activate_model(self, version: str | int, *, share: float = 1.0) -> Call[replies.Models]:
        """Serve this version until `latest` is activated, or try it on a share of the users."""
        return Call("POST", f"/v1/models/{path_segment(version)}/activate", {"share": share})

    @route
    def overview(self) -> Call[replies.Document]:
        """The model that serves, and the traffic so far."""
        return Call("GET", "/v1/overview")

    @route
    def health(self) -> Call[replies.Health]:
        """Whether the service is alive."""
        return Call("GET", "/healthz")

    @route
    def readiness(self) -> Call[replies.Readiness]:
        """Whether the service is ready, and which model it serves."""
        return Call("GET", "/readyz")


def _item(item_id: Id) -> str:
    return f"/v1/items/{path_segment(item_id)}"


def _user(user_id: Id) -> str:
    return f"/v1/users/{path_segment(user_id)}"
