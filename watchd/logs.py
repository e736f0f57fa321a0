"""Logging to standard error, with the known secrets taken out."""

import base64
import json
import logging
import os
import re
import sys
import threading
from collections.abc import Iterable
from pathlib import PurePath
from urllib.parse import quote

from . import urls

__all__ = ["configure", "hide", "hide_url", "scrub", "scrub_urls"]

_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}
_SHORTEST_ALONE = 6  # characters; a shorter secret would match ordinary words and numbers
_secrets: list[str] = []
_stand_ins: dict[str, str] = {}  # by each spelling of each hidden URL


def hide(secrets: Iterable[str]) -> None:
    """Keep these out of every later log line of this process, plain or encoded."""
    forms = {
        form
        for secret in secrets
        for raw in [secret.encode(errors="surrogateescape")]
        for form in (secret, quote(raw, safe=""), base64.b64encode(raw).decode())
    }
    _secrets[:] = sorted({*_secrets, *forms} - {""}, key=len, reverse=True)


def hide_url(url: str) -> None:
    """Show only its host from now on, whether it comes as typed, as a path, tidied or quoted."""
    plain = {url.strip(), str(PurePath(url)), " ".join(url.split())}
    quoted = {in_quotes(text)[1:-1] for text in plain for in_quotes in (repr, json.dumps)}
    _stand_ins.update(dict.fromkeys(plain | quoted, urls.public(url)))
    hide(urls.secrets_in(url))


def scrub_urls(text: str) -> str:
    for spelling in sorted(_stand_ins, key=len, reverse=True):
        text = text.replace(spelling, _stand_ins[spelling])
    return text


def scrub(text: str) -> str:
    """A short secret goes only from where a login or a query would hold it."""
    text = scrub_urls(text)
    for secret in _secrets:
        if len(secret) >= _SHORTEST_ALONE:
            text = text.replace(secret, "***")
        else:
            literal = re.escape(secret)
            text = re.sub(rf"(?<=:){literal}(?=@)|(?<==){literal}(?!\w)", "***", text)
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
    threading.excepthook = lambda failure: logging.critical(
        "unexpected error", exc_info=failure.exc_value
    )
