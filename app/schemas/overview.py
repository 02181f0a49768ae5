"""The reply of `GET /v1/overview`."""

from typing import TypedDict

from pydantic import with_config

from foldin.app.schemas.fields import example


class LatencyBucket(TypedDict):
    """The requests that took at most this long."""

    seconds: float
    requests: int


class Traffic(TypedDict):
    """Totals since the service started, over all its workers."""

    requests: int
    failures: int
    latency: list[LatencyBucket]
    lists_by_strategy: dict[str, int]
    lists_by_user: dict[str, int]
    hot_users: int
    workers: int


class ServedModel(TypedDict):
    """The counts are those of its training."""

    version: str
    age_seconds: float
    users: int | None
    items: int | None
    records: int | None


@with_config(
    example(
        {
            "model": {"version": "v7", "age_seconds": 90, "users": 6, "items": 9, "records": 40},
            "model_bytes": {"v7": 52_000},
            "load_seconds": {"v7": 0.2},
            "rating_scale": [1, 5],
            "traffic": {
                "requests": 12,
                "failures": 0,
                "latency": [{"seconds": 0.001, "requests": 11}],
                "lists_by_strategy": {"personalized": 8, "popular": 2},
                "lists_by_user": {"hot": 7, "cold": 1, "unknown": 2},
                "hot_users": 6,
                "workers": 1,
            },
        }
    )
)
class Overview(TypedDict):
    model: ServedModel | None
    model_bytes: dict[str, int]
    load_seconds: dict[str, float]
    rating_scale: tuple[float, float] | None
    traffic: Traffic
