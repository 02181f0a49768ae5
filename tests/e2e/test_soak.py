"""A long run, for `pytest -m soak`."""

import re
import subprocess
import time
from itertools import count
from pathlib import Path

import pytest

from tests.calls import list_of, new_fan, ok, send_event
from tests.service_process import FOLDIN, environment_of

MINUTES = 20


def private_megabytes(pid):
    """A process's memory, without mapped files, which the system can drop."""
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


@pytest.mark.soak
def test_memory_stays_flat_with_new_users_new_items_and_model_swaps(serve, trained_folder):
    service = serve(trained_folder, hot_users_mb=4)
    http, visits, sizes = service.http, count(), []
    for _ in range(MINUTES):
        until = time.monotonic() + 60
        subprocess.run([FOLDIN, "train"], env=environment_of(store=trained_folder), check=True)
        while time.monotonic() < until:
            user, item = new_fan(http, "Drama"), f"new-{next(visits) // 50}"
            ok(http.patch(f"/v1/items/{item}", json={"genres": ["Drama"]}))
            send_event(http, user, item, request_id=list_of(http, user)["request_id"])
            time.sleep(0.02)
        sizes.append(round(private_megabytes(service.process.pid)))
    print("MB after each minute:", sizes)
    assert list_of(http, "user-1")["model"] != "v1"
    assert max(sizes[MINUTES // 2 :]) < 1.1 * max(sizes[: MINUTES // 2]), sizes
