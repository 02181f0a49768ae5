"""Starts the service: checks the settings, binds the port, and runs the workers."""

import gc
import os
import signal
import socket
import sys
from contextlib import suppress
from functools import partial

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from foldin.app import logs
from foldin.app.loopback import is_loopback
from foldin.app.metrics_folder import hold, metrics_folder
from foldin.app.threads import use_one_thread
from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings
from foldin.core.store.opening import open_store
lazy from foldin.app.worker import start_worker


def serve(settings: Settings) -> None:
    """Serves until SIGINT or SIGTERM, then finishes the requests that are under way."""
    if not settings.api_key and not is_loopback(settings.host):
        raise InvalidInput(
            f"on {settings.host}, anybody who reaches this machine could read and write: "
            "set FOLDIN_API_KEY, or serve on 127.0.0.1"
        )
    use_one_thread()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again when done
    with (
        _bind(settings.host, settings.port) as listener,
        metrics_folder() as folder,
        suppress(KeyboardInterrupt),
    ):
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        open_store(settings).close()  # a refused store is reported once, not by every worker
        start = partial(_start_worker, settings, listener, folder)
        config = uvicorn.Config(
            start,
            factory=True,
            workers=settings.workers,
            http="foldin.app.api.protocol:HttpProtocol",
            ws="none",
            proxy_headers=False,
            server_header=False,
            access_log=False,
            log_config=logs.configuration(),
            timeout_keep_alive=75,  # longer than a load balancer's, so that it closes first
            timeout_graceful_shutdown=20,
            timeout_worker_healthcheck=15,  # also waited out if a worker dies during a check
        )
        if settings.workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            supervisor = Multiprocess(config, sockets=[listener])
            supervisor.run()
            if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
                sys.exit(STARTUP_FAILURE)


def _start_worker(settings: Settings, listener: socket.socket, folder: str) -> object:
    """Builds a worker's application, and opens the port.

    Its lazy import loads Faiss, Numba and the metrics.
    """
    gc.set_threshold(100_000)  # during start-up, when nearly nothing is garbage
    hold(folder)  # a worker outlives a killed parent for a while
    app = start_worker(settings)
    try:
        # Two services can bind one port, but only one can listen. uvloop would ignore the error.
        listener.listen()
    except OSError as error:
        logs.logger.error("%s", _cannot_serve(settings.host, settings.port, error))
        sys.exit(STARTUP_FAILURE)
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    logs.logger.info("ready on http://%s:%d (see /console and /docs)", host, settings.port)
    return app


def _bind(host: str, port: int) -> socket.socket:
    """Binds the port without listening, so that no request is accepted before a worker is ready."""
    listener = socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP
    )
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InvalidInput(_cannot_serve(host, port, error)) from None
    return listener


def _cannot_serve(host: str, port: int, error: OSError) -> str:
    return (
        f"cannot serve on {host} port {port}: {error.strerror}. "
        "--host and --port choose another address"
    )
