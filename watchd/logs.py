"""Logging to standard error, with the known secrets taken out."""

import base64
import logging
import os
import sys
from collections.abc import Iterable
from urllib.parse import quote

__all__ = ["configure", "hide", "scrub"]

_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}
_secrets: list[str] = []


def hide(secrets: Iterable[str]) -> None:
    """Keep these out of every later log line of this process, plain or encoded."""
    forms = {
        form
        for secret in secrets
        for form in (secret, quote(secret, safe=""), base64.b64encode(secret.encode()).decode())
    }
    _secrets[:] = sorted({*_secrets, *forms} - {""}, key=len, reverse=True)


def scrub(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, "***")
    return text


class _Formatter(logging.Formatter):
    def __init__(self) -> None:
        # The journal adds the time itself and reads a priority from the start of each line.
        self._journal = "JOURNAL_STREAM" in os.environ and not sys.stderr.isatty()
        super().__init__("%(message)s" if self._journal else "%(asctime)s %(message)s", "%H:%M:%S")

    def format(self, record: logging.LogRecord) -> str:
        text = scrub(super().format(record))
        if not self._journal:
            return text
        return "\n".join(
            f"<{_PRIORITIES.get(record.levelno, 2)}>{line}" for line in text.splitlines()
        )


def configure(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.getLogger("watchd").setLevel(level)
    sys.excepthook = lambda *error: logging.critical("unexpected error", exc_info=error)
