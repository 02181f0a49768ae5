"""The service's log: one JSON object per line, or plain lines in a terminal."""

import logging
import sys
from typing import Any

import msgspec

from foldin.core.data.records import SECOND, format_time

logger = logging.getLogger("foldin")
"""`extra={"fields": {…}}` adds fields to a line."""


def configuration() -> dict[str, Any]:
    """The settings for `logging.config.dictConfig`."""
    formatter = _PlainLines if sys.stderr.isatty() else _JsonLines
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"lines": {"()": formatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "lines"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"foldin": {"level": "INFO"}},
    }


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": format_time(int(record.created * SECOND)),
            "level": record.levelname.lower(),
            "pid": record.process,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return msgspec.json.encode(line).decode()


class _PlainLines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        fields = [f"{name}={value}" for name, value in getattr(record, "fields", {}).items()]
        moment = self.formatTime(record, "%H:%M:%S")
        return " ".join([moment, record.levelname, record.message, *fields])
