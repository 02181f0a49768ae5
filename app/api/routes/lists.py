"""Routes for lists of items and predicted ratings."""

from typing import Annotated

from fastapi import Query

from foldin.app.api.access import Access
from foldin.app.api.parameters import Caller, ItemId, UserId, View, WorkerService
from foldin.app.api.router import Router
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

router = Router("lists")


@router.get("/users/{user_id}/recommendations", access=Access.KEY_OR_TOKEN)
async def recommend(
    service: WorkerService,
    view: View,
    user_id: UserId,
    options: Annotated[PersonalOptions, Query()],
) -> ItemList:
    """The best items for a user, as of their last write. An unknown user gets a cold-start list."""
    return await service.recommender.serve(user_id, options, view)


@router.post("/recommendations", access=Access.KEY_OR_TOKEN)
async def recommend_for(
    service: WorkerService, caller: Caller, view: View, body: OneOrMany[ListRequest]
) -> ItemList | list[ItemList]:
    """The best items for any mix of a user, an anonymous history, a cart and tags.

    A list of bodies gives a list of replies. They neither make users hot nor count as served.
    """
    caller.check_users(*(request.user_id for request in listed(body)))
    if isinstance(body, list):
        if len(body) > MAX_TOKEN_LISTS and not caller.is_operator:
            raise InvalidFields([("body", f"a token can ask for {MAX_TOKEN_LISTS} lists at most")])
        return await service.recommender.serve_batch(body, view)
    return await service.recommender.serve(body.user_id, body, view)


@router.get("/items/{item_id}/similar", access=Access.KEY_OR_TOKEN)
async def similar_items(
    service: WorkerService, view: View, item_id: ItemId, options: Annotated[SimilarOptions, Query()]
) -> ItemList:
    """Items similar to this one: by taste, co-occurrence or attributes."""
    return await service.recommender.serve(
        options.user_id, options, view, options.by, seed_item=item_id
    )


@router.get("/popular", access=Access.KEY_OR_TOKEN)
async def popular(
    service: WorkerService, view: View, options: Annotated[GeneralOptions, Query()]
) -> ItemList:
    """The items that the most users have interacted with positively."""
    return await service.recommender.serve(options.user_id, options, view, "popular")


@router.get("/trending", access=Access.KEY_OR_TOKEN)
async def trending(
    service: WorkerService, view: View, options: Annotated[GeneralOptions, Query()]
) -> ItemList:
    """The items that the most users have lately interacted with positively."""
    return await service.recommender.serve(options.user_id, options, view, "trending")


@router.get("/newest", access=Access.KEY_OR_TOKEN)
async def newest(
    service: WorkerService, view: View, options: Annotated[GeneralOptions, Query()]
) -> ItemList:
    """Items by `created_at`, the latest first."""
    return await service.recommender.serve(options.user_id, options, view, "newest")


@router.post("/predictions", access=Access.KEY_OR_TOKEN)
async def predict(service: WorkerService, caller: Caller, body: Batch[Pair]) -> Predictions:
    """Ratings, in order. Unknown ids get the baseline; null where the model knows no ratings."""
    caller.check_users(*(pair.user_id for pair in body))
    return await service.recommender.predict(body)
