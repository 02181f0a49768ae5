"""The server that a team would write for live lists: FastAPI, Redis and `implicit`'s ALS.

- `/v1/users/{id}/recommendations` reads the history from Redis and solves for the user.
- `/static/users/{id}/recommendations` serves trained vectors from memory, blind to new ratings.
- The routes under `/empty` do nothing: they are the ceiling of FastAPI on uvicorn.

It is given every easy advantage: packed histories, ids that are their own row numbers, one BLAS
thread, no access log and no validation of its replies.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
import redis.asyncio
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from implicit.cpu.als import AlternatingLeastSquares
from pydantic import BaseModel
from scipy.sparse import csr_matrix, load_npz
from threadpoolctl import threadpool_limits

ENTRY = np.dtype([("item", np.int32), ("rating", np.float32)])


class Rating(BaseModel):
    user_id: str
    item_id: str
    rating: float


def create() -> FastAPI:
    threadpool_limits(1)
    folder = Path(os.environ["BASELINE_FOLDER"])
    model = AlternatingLeastSquares.load(str(folder / "als.npz"))
    model.num_threads = 1
    trained = load_npz(folder / "ratings.npz")
    store: Any = redis.asyncio.Redis.from_url(os.environ["BASELINE_REDIS"])
    app = FastAPI()

    @app.get("/empty/users/{user_id}/recommendations")
    @app.post("/empty/ratings")
    async def empty() -> JSONResponse:
        return JSONResponse({})

    @app.get("/static/users/{user_id}/recommendations")
    async def static(user_id: str, k: int = 10) -> JSONResponse:
        user = int(user_id[1:])
        return _reply(*model.recommend(user, trained[user], N=k))

    @app.get("/v1/users/{user_id}/recommendations")
    async def live(user_id: str, k: int = 10) -> JSONResponse:
        history = np.frombuffer(await store.get(user_id), ENTRY)
        row = (history["rating"].copy(), history["item"].copy(), [0, len(history)])
        ratings = csr_matrix(row, shape=(1, trained.shape[1]))
        return _reply(*model.recommend(0, ratings, N=k, recalculate_user=True))

    @app.post("/v1/ratings")
    async def rate(rating: Rating) -> JSONResponse:
        entry = np.array([(int(rating.item_id[1:]), rating.rating)], ENTRY)
        await store.append(rating.user_id, entry.tobytes())
        return JSONResponse({})

    return app


def _reply(items: Any, scores: Any) -> JSONResponse:
    pairs = zip(items.tolist(), scores.tolist(), strict=True)
    return JSONResponse({"items": [{"item_id": f"i{n}", "score": score} for n, score in pairs]})
