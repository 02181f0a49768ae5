"""Sets up one worker process."""

import gc
import multiprocessing
import os
import signal
import sys
import threading

from starlette.types import ASGIApp
from threadpoolctl import threadpool_limits

from foldin.app.api.application import create_app
from foldin.app.serving.service import Service
from foldin.core.errors import FoldinError
from foldin.core.settings import Settings
from foldin.core.store.opening import open_store

_SWITCH_INTERVAL = 0.0005
"""The longest that a background thread keeps the GIL from a request. The default is 5 ms."""
_GC_THRESHOLDS = (5_000, 2, 20)
"""The collector's thresholds. The first exceeds the objects of the requests under way, which would
otherwise survive into older generations and bring on full collections."""


def start_worker(settings: Settings) -> ASGIApp:
    """Loads the service, tunes the interpreter, and returns the ASGI application."""
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    threadpool_limits(1)
    try:
        service = Service(open_store(settings), settings)
    except FoldinError as error:
        sys.exit(f"foldin: {error}")  # a parent starts another worker, until the store is back
    app = create_app(service)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    gc.collect()
    gc.freeze()  # what has been loaded so far stays, so collections need not walk it
    gc.set_threshold(*_GC_THRESHOLDS)
    return app


def _stop_with_parent() -> None:
    """Stops this worker when its parent dies, so that the port is freed for a restart."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
