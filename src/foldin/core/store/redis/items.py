"""The catalogue in Redis: each item's latest document, in small pages ordered by version.

A page is a sorted set of documents, scored by version. The list of pages scores each by the last
version written to it. Index hashes give a code's version, so that a change can remove the old one.
"""

import threading
from collections.abc import Callable, Mapping

from foldin.core.store.base import ITEMS_PER_PAGE, ItemPage
from foldin.core.store.data_loss import TOMBSTONE, CatalogueDataLoss
from foldin.core.store.redis.head import Head, Stamp
from foldin.core.store.redis.router import CommandRouter
from foldin.core.store.redis.scripts import CONFIRM, WRITE_ITEMS, script
from foldin.core.store.redis.shards import Shards

_VERSIONS_PER_PAGE = 128
_CODES_PER_INDEX = 128  # few enough for Redis's compact encoding
_PAGES_PER_READ = ITEMS_PER_PAGE // _VERSIONS_PER_PAGE
_TOMBSTONES_PER_WRITE = 500
_CODE_BYTES = 4


class RedisItems:
    def __init__(self, router: CommandRouter, prefix: str, shards: Shards) -> None:
        self._router = router
        self._store_prefix = prefix
        self._shards = shards
        self._prefix = f"{prefix}:{{items}}"
        self._pages_key = f"{self._prefix}:pages"
        self._connects = 0
        self._recoveries = 0
        self._this_thread = threading.local()
        self._replicated = Stamp()
        self.confirmation = f"{self._prefix}:confirm"
        self.head = Head(router, f"{self._prefix}:head")

    def check(self) -> Stamp:
        """Read the newest stamp, as `check_reply` does."""
        return self.check_reply(self._router.call(*self.head.query))

    def check_replicated(self) -> Stamp:
        """Like `check`, and wait until the replicas have the items that this process has read.

        In a cluster, the replicas of a history's master say nothing of the items that it names.
        """
        stamp = self.check()
        if stamp.codes != self._replicated.codes and self._router.waits_for_replicas:
            self._router.commit([script(CONFIRM, [self.confirmation], ())])
            self.check()  # a new master may have answered
            self._replicated = stamp
        return stamp

    def check_reply(self, head_reply: bytes | None) -> Stamp:
        """Return the newest stamp, given a reply to the head's query.

        Raises `CatalogueDataLoss` if Redis has lost item writes that this process has read.
        """
        self._advance(head_reply)
        # In a cluster, a failover can lose items that histories on other masters still name.
        if self._router.clustered and (connects := self._router.connects) != self._connects:
            self._tombstone_lost_codes(at_least=0)
            self._connects = connects
        return self.head.seen

    def read(self, after_version: int) -> ItemPage:
        after, version = after_version, self.check().version
        while after < version:
            some = ("WITHSCORES", "LIMIT", 0, _PAGES_PER_READ)
            listed = self._router.call("ZRANGEBYSCORE", self._pages_key, f"({after}", "+inf", *some)
            # Stopping at the last version listed, no later write is read before an earlier one.
            last = int(float(listed[-1])) if listed else version
            asked = [("ZRANGEBYSCORE", key.decode(), f"({after}", last) for key in listed[::2]]
            *pages, head_reply = self._router.batch([*asked, self.head.query])
            version = self.check_reply(head_reply).version
            documents = [
                (int.from_bytes(entry[:_CODE_BYTES]), entry[_CODE_BYTES:])
                for page in pages
                for entry in page
            ]
            if documents:
                return ItemPage(documents, last)
            after = last
        return ItemPage([], after_version)

    def write(self, version: int, documents: Mapping[int, bytes]) -> bool:
        stamp = self.check()
        return stamp.version == version and (not documents or self._write(stamp, documents))

    def data_loss_error(self) -> CatalogueDataLoss:
        return CatalogueDataLoss(self._recover)

    def refuse_once_after_recovery(self) -> None:
        """Fail each thread's first write of users after a recovery.

        The thread may have encoded those histories with the old catalogue's codes.
        """
        if getattr(self._this_thread, "recoveries", 0) != self._recoveries:
            self._this_thread.recoveries = self._recoveries
            raise self.data_loss_error()

    def _advance(self, head_reply: bytes | None) -> Stamp:
        if not self.head.advance(head_reply):
            raise self.data_loss_error()
        return self.head.seen

    def _write(self, stamp: Stamp, documents: Mapping[int, bytes]) -> bool:
        # The script runs only at the same stamp, so these versions cannot be stale.
        old_versions = self._router.batch([("HGET", self._index(code), code) for code in documents])
        codes = max(stamp.codes, max(documents) + 1)
        after = Stamp(stamp.version + len(documents), codes, self.head.next_replication_id(stamp))
        keys = [self.head.key, self._pages_key]
        arguments: list[str | bytes | int] = [
            str(stamp),
            str(after),
            after.replication_id,
            after.version,
        ]
        for new, (code, document) in enumerate(documents.items(), stamp.version + 1):
            old = int(old_versions[new - stamp.version - 1] or 0)
            keys += (self._index(code), self._page(new), self._page(old or new))
            arguments += (code, code.to_bytes(_CODE_BYTES) + document, new, old)
        return bool(self._router.commit([script(WRITE_ITEMS, keys, arguments)])[0])

    def _tombstone_lost_codes(self, at_least: int) -> None:
        """Write tombstones for the codes that histories may hold and the catalogue lacks."""
        known = self._router.batch([("HGET", shard.totals, "codes") for shard in self._shards.all])
        codes = max(at_least, *(int(each or 0) for each in known))
        while (stamp := self._advance(self._router.call(*self.head.query))).codes < codes:
            lost = range(stamp.codes, codes)[:_TOMBSTONES_PER_WRITE]
            self._write(stamp, dict.fromkeys(lost, TOMBSTONE))

    def _recover(self, adopt: Callable[[ItemPage], None]) -> None:
        """Read the whole catalogue again, and pass it to `adopt`.

        The old head stays, so that writes are refused, until `adopt` has returned.
        """
        fresh = RedisItems(self._router, self._store_prefix, self._shards)
        fresh._tombstone_lost_codes(at_least=self.head.seen.codes)
        documents, version = [], 0
        while (page := fresh.read(version)).documents:
            documents += page.documents
            version = page.version
        adopt(ItemPage(documents, version))
        self._recoveries += 1
        self.head, self._replicated = fresh.head, Stamp()

    def _index(self, code: int) -> str:
        return f"{self._prefix}:index:{code // _CODES_PER_INDEX}"

    def _page(self, version: int) -> str:
        return f"{self._prefix}:page:{version // _VERSIONS_PER_PAGE}"
