"""Notes by which processes other than the recogniser get their troubles into the status."""

import logging
from contextlib import suppress
from pathlib import Path

from . import logs, paths
from .text import slug

__all__ = ["Trouble", "clear_troubles", "read_troubles"]

log = logging.getLogger(__name__)

_FOLDER = "troubles"


class Trouble:
    def __init__(self, state: Path, process: str, subject: str, logged: bool = True) -> None:
        """A text that may hold a person's name must not be `logged`."""
        self._subject, self._text, self._logged = subject, "", logged
        self._path = state / _FOLDER / f"{process}.{slug(subject)}"
        self._path.unlink(missing_ok=True)

    def set(self, text: str) -> None:
        """Logged when it changes. An empty text says that all is well."""
        if text == self._text:
            return
        self._text = text
        if self._logged:
            level = logging.WARNING if text else logging.INFO
            log.log(level, "%s: %s", self._subject, text or "mended")
        with suppress(OSError):  # a full disk has an alarm of its own
            if text:
                paths.make_private_folder(self._path.parent)
                paths.write_private(self._path, f"{self._subject}\n{logs.scrub(text)}".encode())
            else:
                self._path.unlink()


def read_troubles(state: Path) -> dict[str, str]:
    found = {}
    for path in state.glob(f"{_FOLDER}/[!.]*"):
        with suppress(OSError):
            subject, _, text = path.read_text("utf-8", "replace").partition("\n")
            found[subject] = f"{subject}: {text}"
    return found


def clear_troubles(state: Path, process: str = "") -> None:
    for path in state.glob(f"{_FOLDER}/{process}*"):
        path.unlink(missing_ok=True)
