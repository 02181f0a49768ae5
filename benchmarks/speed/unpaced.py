"""The `foldin` command with no pause in its background work, for `pacing.py` to compare with."""

from unittest.mock import patch

from foldin.cli import main

if __name__ == "__main__":
    with (
        patch("foldin.app.serving.pacing._pause", lambda seconds: None),
        patch("foldin.app.serving.pacing.Cooldown.is_ready", True),
        patch("foldin.io.storing._SLEEP_PER_CPU_SECOND", 0),
    ):
        main()
