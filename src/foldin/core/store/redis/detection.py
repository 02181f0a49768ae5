"""Detects which kind of Redis deployment a URL names."""

from contextlib import closing

from foldin.core.errors import InvalidInput, StoreUnavailable
from foldin.core.store.redis.cluster import Cluster
from foldin.core.store.redis.node import Node
from foldin.core.store.redis.sentinels import Sentinels
from foldin.core.store.redis.standalone import Standalone
from foldin.core.store.redis.topology import Topology
from foldin.core.store.redis.url import Address, RedisUrl


def find_topology(url: RedisUrl) -> Topology:
    """Connect, and detect whether the URL names one server, Sentinels or a cluster."""
    if url.master_name:
        return Sentinels(url, url.master_name)
    address, info = _first_to_answer(url)
    if "sentinel_masters" in info:
        raise InvalidInput(f"{address} is a Sentinel: use redis+sentinel://{address}/NAME")
    if info.get("cluster_enabled") == "1":
        return Cluster(url, address)
    if len(url.addresses) > 1:
        raise InvalidInput(f"the store's URL names several servers, but {address} is in no cluster")
    if info.get("role") == "slave":
        raise StoreUnavailable(f"Redis at {address} is a replica: give the URL of its master")
    return Standalone(url, address)


def _first_to_answer(url: RedisUrl) -> tuple[Address, dict[str, str]]:
    failures = []
    for address in url.addresses:
        try:
            with closing(Node(address, url)) as node:
                return address, node.info()
        except StoreUnavailable as failure:
            failures.append(str(failure))
    raise StoreUnavailable("; ".join(failures))
