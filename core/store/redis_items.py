"""The catalogue in Redis: each item's latest document, in small pages ordered by version.

A page is a sorted set of documents, scored by version. The list of pages scores each by the last
version written to it. Index hashes give a code's version, so that a change can remove the old one.
"""

from collections.abc import Mapping

from core.store.base import ItemPage
from core.store.redis_link import Link
from core.store.redis_scripts import WRITE_ITEMS, script

_VERSIONS_PER_PAGE = 128
_CODES_PER_INDEX = 128  # few enough for Redis's compact encoding
_PAGES_PER_READ = 32
_CODE_BYTES = 4


class RedisItems:
    def __init__(self, link: Link, prefix: str) -> None:
        self._link = link
        self._prefix = f"{prefix}:{{items}}"
        self.version_key = f"{self._prefix}:version"
        self._pages_key = f"{self._prefix}:pages"

    def read(self, after_version: int) -> ItemPage:
        after = f"({after_version}"
        while listed := self._link.call(
            "ZRANGEBYSCORE",
            self._pages_key,
            after,
            "+inf",
            "WITHSCORES",
            "LIMIT",
            0,
            _PAGES_PER_READ,
        ):
            # Stopping at the last version listed, no later write is read before an earlier one.
            last = listed[-1]
            pages = self._link.batch([("ZRANGEBYSCORE", key, after, last) for key in listed[::2]])
            documents = [
                (int.from_bytes(entry[:_CODE_BYTES]), entry[_CODE_BYTES:])
                for page in pages
                for entry in page
            ]
            if documents:
                return ItemPage(documents, int(float(last)))
            after = f"({last.decode()}"
        return ItemPage([], after_version)

    def write(self, version: int, documents: Mapping[int, bytes]) -> bool:
        # These still hold when the script finds the catalogue at the same version.
        current, *old_versions = self._link.batch(
            [("GET", self.version_key), *(("HGET", self._index(code), code) for code in documents)]
        )
        if int(current or 0) != version:
            return False
        keys = [self.version_key, self._pages_key]
        arguments: list[bytes | int] = [version]
        for new, (code, document) in enumerate(documents.items(), version + 1):
            old = int(old_versions[new - version - 1] or 0)
            keys += (self._index(code), self._page(new), self._page(old))
            arguments += (code, code.to_bytes(_CODE_BYTES) + document, new, old)
        return bool(self._link.call(*script(WRITE_ITEMS, keys, arguments)))

    def _index(self, code: int) -> str:
        return f"{self._prefix}:index:{code // _CODES_PER_INDEX}"

    def _page(self, version: int) -> str:
        return f"{self._prefix}:page:{version // _VERSIONS_PER_PAGE}"
