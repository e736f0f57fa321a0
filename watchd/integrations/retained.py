"""The topics that a broker retains, with a ledger so that a later run can clear them."""

import re
from collections.abc import Mapping
from pathlib import Path

from watchd import paths

from .home_assistant import kind_of
from .report import Report
from .session import Session

__all__ = ["Retained", "parse_ledger"]

_TOPIC = re.compile(rb"([\w-]+/)+(config|person|snapshot|connectivity|last_seen)")


def parse_ledger(data: bytes) -> tuple[set[str], bool]:
    """The topics that can be made out, and whether that was all of it."""
    lines = set(data.split())
    topics = {line.decode() for line in lines if _TOPIC.fullmatch(line)}
    return topics, len(topics) == len(lines)


class Retained:
    def __init__(self, session: Session, ledger: Path, report: Report) -> None:
        self._session, self._ledger, self._report = session, ledger, report
        self._offered: dict[str, int] = {}  # hashes of what the broker has had, by topic
        self._topics: set[str] = set()  # all that it may hold
        self._saved: set[str] | None = None
        self._incomplete = False
        if ledger.exists():
            self._topics, whole = parse_ledger(ledger.read_bytes())
            self._incomplete = not (whole and self._topics)  # it may have been cut to nothing
            if not whole:
                report.notice(
                    "damaged ledger",
                    f"{ledger} was damaged, so it is rebuilt from what the broker shows:"
                    " check the broker for topics of people since forgotten",
                )

    def replace(self, wanted: Mapping[str, bytes], clear_others: bool) -> None:
        """Publish all that differs, and whatever was refused before."""
        session = self._session
        if self._incomplete:
            self._topics, self._incomplete = self._topics | session.retained_topics(), False
        if session.fresh:
            session.fresh, self._offered = False, {}
        refused = session.left_out.keys() & self._offered
        self._offered = {t: body for t, body in self._offered.items() if t not in refused}
        for topic in refused - wanted.keys():
            del session.left_out[topic]
        stale = self._topics - wanted.keys() if clear_others else set()
        self.update({**dict.fromkeys(sorted(stale), b""), **wanted})

    def update(self, wanted: Mapping[str, bytes]) -> None:
        changed = {t: body for t, body in wanted.items() if self._offered.get(t) != hash(body)}
        before = self._topics
        self._note(before | {topic for topic, body in changed.items() if body})
        refusals = self._session.offer(changed, retain=True)
        # In place of one that is too large, the last visitor's picture must not stay.
        outdated = {
            topic: b""
            for topic, refusal in refusals.items()
            if refusal.of_payload and topic in before and kind_of(topic) != "discovery"
        }
        cleared = outdated.keys() - self._session.attempt(outdated, retain=True)
        cleared |= {topic for topic, body in changed.items() if not body and topic not in refusals}
        self._note(self._topics - cleared - (refusals.keys() - before))
        self._offered |= {topic: hash(body) for topic, body in changed.items()}

    def _note(self, topics: set[str]) -> None:
        self._topics = topics
        if topics == self._saved:
            return
        try:
            paths.write_private(self._ledger, "\n".join(sorted(topics)).encode())
        except OSError as error:
            self._report.set(
                "ledger",
                f"can't write {self._ledger} ({error.strerror}), so a later run may not clear"
                " retained topics: check its permissions and the disk",
            )
        else:
            self._saved = topics
            self._report.set("ledger")
