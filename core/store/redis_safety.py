"""Refusing a Redis whose settings can lose writes that it has acknowledged."""

from core.errors import StoreRefused
from core.store.redis_link import CommandRefused, Link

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


def check_durability(link: Link) -> None:
    unsafe = {name: value for name, value in _settings(link).items() if value != _SAFE[name]}
    if not unsafe:
        return
    found = ", ".join(f"{name} is {value}" for name, value in unsafe.items())
    lines = [
        f"Redis at {link.address} can lose acknowledged writes: {found}.",
        "Run this in redis-cli on the running server, or set the same with your provider:",
        *(f"  CONFIG SET {name} {_SAFE[name]}" for name in unsafe),
        "  CONFIG REWRITE",
        "If it has no configuration file to rewrite, add the same settings to its command line.",
        *([_AOF_WARNING] if "appendonly" in unsafe else []),
        "To accept the risk instead, set FOLDIN_REDIS_ALLOW_DATA_LOSS=true.",
    ]
    raise StoreRefused("\n".join(lines))


def _settings(link: Link) -> dict[str, str]:
    """Those that the server shows. A hosted one hides CONFIG, but has two of them in INFO."""
    info = dict(line.partition(":")[::2] for line in link.call("INFO").decode().splitlines())
    shown = {"appendonly": "yes" if info.get("aof_enabled") == "1" else "no"}
    if policy := info.get("maxmemory_policy"):
        shown["maxmemory-policy"] = policy
    try:
        reply = [word.decode() for word in link.call("CONFIG", "GET", "*appendfsync*")]
    except CommandRefused:
        return shown
    config = dict(zip(reply[::2], reply[1::2], strict=True))
    return shown | {name: value for name, value in config.items() if name in _SAFE}
