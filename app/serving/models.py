"""Lists and activates model versions for the operator."""

from contextlib import suppress

from foldin.app.schemas import replies
from foldin.app.serving.attribution import Attribution
from foldin.app.serving.deployments import Deployments
from foldin.app.serving.waiting import on_a_thread
from foldin.core.data.records import format_time
from foldin.core.errors import StoreUnavailable
from foldin.core.registry.click_through import click_through
from foldin.core.store.base import Store

_LOAD_DEADLINE = 300.0


class ModelAdmin:
    def __init__(self, store: Store, deployments: Deployments, attribution: Attribution) -> None:
        self._store = store
        self._deployments = deployments
        self._attribution = attribution

    async def describe(self) -> replies.Models:
        return await on_a_thread(self._describe)

    async def activate(self, version: str, share: float) -> replies.Models:
        await on_a_thread(lambda: self._deployments.activate(version, share), _LOAD_DEADLINE)
        return await self.describe()

    def _describe(self) -> replies.Models:
        with suppress(StoreUnavailable):  # a full store can still be read
            self._attribution.save()
        state, counts = self._deployments.registry.state(), self._store.read_counts()
        canary, share = state.canary or (None, 0.0)
        shares = {state.active: 1 - share, canary: share}
        versions = [
            replies.ModelVersion(
                version=version.name,
                created_at=format_time(version.created_at),
                share=shares.get(version.name, 0.0),
                held_back=version.held_back,
                info=version.info,
                click_through=click_through(counts, version.name, "users"),
                anonymous_click_through=click_through(counts, version.name, "anonymous"),
            )
            for version in reversed(state.versions)
        ]
        return {
            "active": state.active,
            "canary": canary,
            "pinned": state.pinned,
            "versions": versions,
        }
