"""Lists of items, and predicted ratings."""

from typing import Annotated

from fastapi import Query

from foldin.app.api.access import Caller
from foldin.app.api.route import ItemId, Served, UserId, router_for
from foldin.app.schemas.fields import Batch, InvalidFields, OneOrMany, listed
from foldin.app.schemas.options import (
    GeneralOptions,
    ListRequest,
    Pair,
    PersonalOptions,
    SimilarOptions,
)
from foldin.app.schemas.replies import ItemList, Predictions

MAX_TOKEN_LISTS = 20

router = router_for("lists")


@router.get("/users/{user_id}/recommendations")
async def recommend(
    service: Served, caller: Caller, user_id: UserId, options: Annotated[PersonalOptions, Query()]
) -> ItemList:
    """The best items for a user, as of their last write. An unknown user gets a cold-start list."""
    return await service.recommender.serve(user_id, options)


@router.post("/recommendations")
async def recommend_for(
    service: Served, caller: Caller, body: OneOrMany[ListRequest]
) -> ItemList | list[ItemList]:
    """The best items for any mix of a user, an anonymous history, a cart and tags.

    A list of bodies gives a list of replies. They neither make users hot nor count as served.
    """
    caller.act_for(*(request.user_id for request in listed(body)))
    if isinstance(body, list):
        if len(body) > MAX_TOKEN_LISTS and not caller.is_operator:
            raise InvalidFields([("body", f"a token can ask for {MAX_TOKEN_LISTS} lists at most")])
        return await service.recommender.serve_batch(body)
    return await service.recommender.serve(body.user_id, body)


@router.get("/items/{item_id}/similar")
async def similar_items(
    service: Served, caller: Caller, item_id: ItemId, options: Annotated[SimilarOptions, Query()]
) -> ItemList:
    """Items like this one, picked with it, or described like it."""
    return await service.recommender.serve(options.user_id, options, options.by, like=item_id)


@router.get("/popular")
async def popular(
    service: Served, caller: Caller, options: Annotated[GeneralOptions, Query()]
) -> ItemList:
    """The items that the most users have picked."""
    return await service.recommender.serve(options.user_id, options, "popular")


@router.get("/trending")
async def trending(
    service: Served, caller: Caller, options: Annotated[GeneralOptions, Query()]
) -> ItemList:
    """The items that the most users have picked lately."""
    return await service.recommender.serve(options.user_id, options, "trending")


@router.get("/newest")
async def newest(
    service: Served, caller: Caller, options: Annotated[GeneralOptions, Query()]
) -> ItemList:
    """Items by `created_at`, the latest first."""
    return await service.recommender.serve(options.user_id, options, "newest")


@router.post("/predictions")
async def predict(service: Served, caller: Caller, body: Batch[Pair]) -> Predictions:
    """Ratings, in order. Unknown ids get the baseline; null where the model knows no ratings."""
    caller.act_for(*(pair.user_id for pair in body))
    return await service.recommender.predict(body)
