"""Refusing a Redis whose settings can lose writes that it has acknowledged."""

from contextlib import closing, suppress

from foldin.core.errors import StoreRefused, StoreUnavailable
from foldin.core.store.redis.node import CommandRefused, Node
from foldin.core.store.redis.topology import Topology
from foldin.core.store.redis.url import Address, RedisUrl

_SAFE = {
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
    "maxmemory-policy": "noeviction",
}

_AOF_WARNING = (
    "Do not restart it until `INFO persistence` shows aof_rewrite_in_progress:0 and "
    "aof_rewrite_scheduled:0. Turning appendonly on by a restart alone brings Redis up empty."
)


def check_durability(topology: Topology, url: RedisUrl) -> None:
    """Raise `StoreRefused`, with the commands that fix it, if a server's settings are unsafe.

    Checks every master, and every replica that answers, since it may be the next master.
    """
    by_server = {address: _unsafe_settings(address, url) for address in topology.masters()}
    for address in topology.replicas():
        with suppress(StoreUnavailable):
            by_server[address] = _unsafe_settings(address, url)
    unsafe = [name for name in _SAFE if any(name in found for found in by_server.values())]
    if not unsafe:
        return
    lines = [
        *(
            f"Redis at {address} can lose acknowledged writes: {', '.join(found.values())}."
            for address, found in by_server.items()
            if found
        ),
        "Run this in redis-cli on each such running server, or set the same with your provider:",
        *(f"  CONFIG SET {name} {_SAFE[name]}" for name in unsafe),
        "  CONFIG REWRITE",
        "If it has no configuration file to rewrite, add the same settings to its command line.",
        *([_AOF_WARNING] if "appendonly" in unsafe else []),
        "To accept the risk instead, set FOLDIN_REDIS_ALLOW_DATA_LOSS=true.",
    ]
    raise StoreRefused("\n".join(lines))


def check_wait_is_allowed(topology: Topology, url: RedisUrl) -> None:
    """Raise `StoreRefused` if a master refuses WAIT, since every write would then fail."""
    for address in topology.masters():
        try:
            with closing(Node(address, url)) as node:
                node.call("WAIT", "0", "1")
        except CommandRefused as refusal:
            raise StoreRefused(
                f"{refusal}\nWrites wait for the replicas, so add +wait to the user's ACL. To let "
                "a failover lose writes instead, set FOLDIN_REDIS_WAIT_FOR_REPLICAS=0."
            ) from None


def _unsafe_settings(address: Address, url: RedisUrl) -> dict[str, str]:
    with closing(Node(address, url)) as node:
        settings = _settings(node)
    return {name: f"{name} is {value}" for name, value in settings.items() if value != _SAFE[name]}


def _settings(node: Node) -> dict[str, str]:
    """Read the durability settings. A hosted server hides CONFIG, but shows two in INFO."""
    info = node.info()
    shown = {"appendonly": "yes" if info.get("aof_enabled") == "1" else "no"}
    if policy := info.get("maxmemory_policy"):
        shown["maxmemory-policy"] = policy
    try:
        reply = [word.decode() for word in node.call("CONFIG", "GET", "*appendfsync*")]
    except CommandRefused:
        return shown
    config = dict(zip(reply[::2], reply[1::2], strict=True))
    return shown | {name: value for name, value in config.items() if name in _SAFE}
