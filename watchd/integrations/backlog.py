"""The events that one outlet has yet to handle, and the keeping of its bookmark."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from watchd import clock
from watchd.errors import Damaged, WatchdError
from watchd.events import Event
from watchd.feed.bookmarks import Bookmark, Lineage
from watchd.store import history
from watchd.store.database import Store

from .failures import explain
from .pending import Pending
from .report import Report

__all__ = ["Backlog"]

_LARGEST_PAGE = 512


class Backlog:
    def __init__(self, state: Path, name: str, start: Bookmark, report: Report) -> None:
        self.state, self._name, self._report = state, name, report
        self.bookmark = self._load(start)
        self._saved: dict[bool, Bookmark] = {}  # by whether it is the spare
        self._extent = history.Extent("", 0, 0, 0)
        self._lineage: Lineage = ()
        self._expired_from = 0
        self.scanned = 0  # the last seq that `read` has looked at
        self.save()

    def _load(self, start: Bookmark) -> Bookmark:
        with suppress(Damaged):
            return Bookmark.load(self.state, self._name) or start
        spare = None
        with suppress(Damaged, OSError):
            spare = Bookmark.load(self.state, self._name, spare=True)
        outcome = (
            "so delivery goes on from its spare copy: check the disk"
            if spare
            else f"so events up to {start.seq} may have been missed: see them with `watchd events`"
        )
        path = Bookmark.path(self.state, self._name)
        self._report.notice("damage", f"the bookmark {path} was damaged, {outcome}")
        return spare or start

    def save(self, spare: bool = False) -> None:
        if self.bookmark == self._saved.get(spare):
            return
        subject = "spare bookmark" if spare else "bookmark"
        try:
            self.bookmark.save(self.state, self._name, spare)
        except (OSError, WatchdError) as error:
            path = Bookmark.path(self.state, self._name, spare)
            self._report.set(
                subject,
                f"can't write {path}, so a restart may repeat events: {explain(error).remedy}",
            )
        else:
            self._saved[spare] = self.bookmark.model_copy(deep=True)
            self._report.set(subject)

    @cached_property
    def store(self) -> Store:
        """Opened late, so that a new outlet's place is saved even if this fails."""
        return Store.open(self.state)

    def refresh(self) -> bool:
        """Allow for new events, expiry and restores. True if the log has changed."""
        before = self._extent
        with self.store.transaction(write=False):
            extent = history.extent(self.store)
            self._lineage = [*history.ancestors(self.store), (extent.store, extent.last)]
        self._extent = extent
        self.bookmark.follow(self._lineage, extent.since)
        if self.bookmark.seq < extent.expired:
            if not self._report.shows("expiry"):
                self._expired_from = self.bookmark.seq + 1
            self._report.notice(
                "expiry",
                f"events {self._expired_from} to {extent.expired} expired undelivered:"
                " raise storage.event_days or max_megabytes to outlast such an outage",
            )
            self.advance(extent.expired)
        return extent != before

    def advance(self, seq: int) -> None:
        self.bookmark.advance(self._lineage, seq)

    def note_sent(self, event: Event) -> None:
        """A visit that a restore has ended may be ended again by the next."""
        restored = len(self._lineage) > 1
        if event.visit and restored and self._lineage[-2][1] < event.seq <= self._extent.since:
            self.bookmark.closed.append(event.visit)

    def _is_news(self, event: Event) -> bool:
        ended_before = event.type == "visit.ended" and event.visit in self.bookmark.closed
        return not (ended_before or self.bookmark.has_handled(self._lineage, event.seq))

    def read(self, wanted: Callable[[Event], bool]) -> Iterator[Pending]:
        """In order, as far as the log went at the last refresh."""
        self.scanned, size = self.bookmark.seq, 1
        while self.scanned < self._extent.last:
            size = min(size, self._extent.last - self.scanned)
            with self.store.transaction(write=False):
                extent = history.extent(self.store)
                rows = history.read(self.store, self.scanned, size)
                if not rows or extent.store != self._extent.store or extent.expired > self.scanned:
                    return
                events = (Event.model_validate_json(body) for _, _, body in rows)
                page = [
                    Pending(event, clock.uptime() - history.age(self.store, event.seq))
                    for event in events
                    if self._is_news(event) and wanted(event)
                ]
            yield from page
            self.scanned, size = rows[-1][0], min(2 * size, _LARGEST_PAGE)
