"""All that is wrong with one outlet, as its line in the status."""

import logging
import math
from pathlib import Path

from watchd import clock
from watchd.troubles import Trouble

__all__ = ["SEPARATOR", "WAITING", "Report"]

log = logging.getLogger(__name__)

SEPARATOR = " | "  # between problems, each of which reads "cause: remedy"
WAITING = ", so events wait"
_NOTICE_SECONDS = 86400


class Report:
    def __init__(self, state: Path, name: str) -> None:
        self._name, self._trouble = name, Trouble(state, "integrations", name, logged=False)
        self._problems: dict[str, tuple[str, float]] = {}  # the text and its expiry, by subject

    def set(self, subject: str, *problems: str, logged: str | None = None) -> None:
        """What is wrong for now, if anything. The log gets `logged` in place of private text."""
        text = SEPARATOR.join(problems)
        if text == self._problems.get(subject, ("",))[0]:
            return
        if text:
            log.warning("%s: %s", self._name, logged or text)
            self._problems[subject] = text, math.inf
        else:
            log.info("%s: %s mended", self._name, subject)
            del self._problems[subject]
        self.refresh()

    def notice(self, subject: str, text: str) -> None:
        """What has happened and can't be undone. It shows for a day."""
        log.warning("%s: %s", self._name, text)
        self._problems[subject] = text, clock.uptime() + _NOTICE_SECONDS
        self.refresh()

    def shows(self, subject: str) -> bool:
        return subject in self._problems

    def refresh(self) -> None:
        now = clock.uptime()
        self._problems = {key: entry for key, entry in self._problems.items() if entry[1] > now}
        self._trouble.set(SEPARATOR.join(text for text, _ in self._problems.values()))
