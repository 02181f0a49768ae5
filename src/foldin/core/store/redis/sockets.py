"""Opens a socket to a Redis server, with the `socket_` and `ssl_` options of the store's URL."""

import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from foldin.core.store.redis.url import Address, RedisUrl

_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}
_VERIFY_MODES = {
    "none": ssl.CERT_NONE,
    "optional": ssl.CERT_OPTIONAL,
    "required": ssl.CERT_REQUIRED,
}


def open_socket(address: Address, url: RedisUrl) -> socket.socket:
    """Connect by TCP, and for a `rediss` URL complete the TLS handshake."""
    options = url.options
    opened = socket.create_connection(address, options["socket_connect_timeout"])
    try:
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if options.get("socket_keepalive", True):
            opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            for name, value in _KEEPALIVE.items():
                with suppress(AttributeError, OSError):  # not every system has each
                    opened.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        if url.uses_tls:
            opened = _tls_context(options).wrap_socket(opened, server_hostname=address.host)
        opened.settimeout(options["socket_timeout"])
    except BaseException:
        opened.close()
        raise
    return opened


def _tls_context(options: Mapping[str, Any]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    mode = _VERIFY_MODES[options.get("ssl_cert_reqs", "required")]
    context.check_hostname = mode != ssl.CERT_NONE and options.get("ssl_check_hostname", True)
    context.verify_mode = mode
    for flag in options.get("ssl_include_verify_flags", ()):
        context.verify_flags |= flag
    for flag in options.get("ssl_exclude_verify_flags", ()):
        context.verify_flags &= ~flag
    if certificate := options.get("ssl_certfile"):
        key, password = options.get("ssl_keyfile"), options.get("ssl_password")
        context.load_cert_chain(certificate, key, password)
    if any(authorities := [options.get(f"ssl_ca_{kind}") for kind in ("certs", "path", "data")]):
        context.load_verify_locations(*authorities)
    if version := options.get("ssl_min_version"):
        context.minimum_version = version
    if ciphers := options.get("ssl_ciphers"):
        context.set_ciphers(ciphers)
    return context
