"""Summarises the serving model and the metrics for the console's overview."""

from collections import Counter

from foldin.app import metrics
from foldin.app.schemas.overview import Overview, ServedModel, Traffic
from foldin.app.serving.deployments import Deployments
from foldin.app.serving.waiting import on_a_thread
from foldin.core.data.records import SECOND, now
from foldin.core.registry.registry import Version
from foldin.core.settings import Settings


async def describe_service(deployments: Deployments, settings: Settings) -> Overview:
    state = await on_a_thread(deployments.registry.state)
    model = deployments.split.main.model
    served = (_served(each) for each in state.versions if each.name == model.version)
    learned_scale = (
        (model.bias_svd.scale.low, model.bias_svd.scale.high) if model.bias_svd else None
    )
    return {
        "model": next(served, None),
        "model_bytes": {each.name: each.size for each in state.versions},
        "load_seconds": {
            each.model.version: each.load_seconds
            for each in deployments.split.serving
            if each.model.version
        },
        "rating_scale": settings.rating_scale or learned_scale,
        "traffic": await on_a_thread(_traffic),
    }


def _served(version: Version) -> ServedModel:
    return {
        "version": version.name,
        "age_seconds": (now() - version.created_at) / SECOND,
        "users": version.info.get("users"),
        "items": version.info.get("items"),
        "records": version.info.get("records"),
    }


def _traffic() -> Traffic:
    families = metrics.combined_registry().collect()
    samples = [
        each for family in families for each in family.samples if _is_api_traffic(each.labels)
    ]

    def totals(name: str, label: str = "") -> Counter[str]:
        found = Counter[str]()
        for sample in samples:
            if sample.name == name:
                found[sample.labels.get(label, "")] += int(sample.value)
        return found

    statuses = totals("foldin_request_seconds_count", "status")
    buckets = totals("foldin_request_seconds_bucket", "le")
    del buckets["+Inf"]
    return {
        "requests": statuses.total(),
        "failures": sum(count for status, count in statuses.items() if int(status) >= 500),
        "latency": [
            {"seconds": float(bound), "requests": buckets[bound]}
            for bound in sorted(buckets, key=float)
        ],
        "lists_by_strategy": dict(totals("foldin_lists_total", "strategy")),
        "lists_by_user": dict(totals("foldin_lists_total", "user")),
        "hot_users": totals("foldin_hot_users").total(),
        "workers": totals("foldin_workers").total(),
    }


def _is_api_traffic(labels: dict[str, str]) -> bool:
    """False for probes, scrapes, the console's files and the overview itself."""
    route = labels.get("route")
    return route is None or (route.startswith("/v1/") and route != "/v1/overview")
