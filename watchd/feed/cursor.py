"""A subscriber's place in the log. Messages go in; each event comes out once and in order."""

from collections import deque
from datetime import UTC, datetime

from watchd.events import Event

from .protocol import Page, Request

__all__ = ["Cursor"]

_RETRY = 2.0  # seconds before an unanswered request is repeated


class Cursor:
    def __init__(self, after: int | None, store: str | None) -> None:
        self.ready: deque[Event] = deque()
        self._after, self._store = after, store
        self._behind = True
        self._announced = 0  # the highest seq heard of while a request was out
        self._asked_at: float | None = None
        self._request_id = 0
        self._from_oldest = after == 0

    @property
    def patience(self) -> float:
        """Seconds that a reader may sleep if no message comes."""
        return 0.25 if self._behind else _RETRY

    def request(self, now: float) -> bytes | None:
        """What to ask the daemon now, if anything."""
        if not self._behind or (self._asked_at is not None and now < self._asked_at + _RETRY):
            return None
        self._asked_at = now
        request = Request(type="replay", after=self._after, id=self._request_id)
        return request.model_dump_json().encode()

    def published(self, body: bytes) -> None:
        event = Event.model_validate_json(body)
        if self._behind or event.store != self._store or self._after is None:
            self._behind, self._announced = True, event.seq
        elif event.type != "heartbeat" and event.seq == self._after + 1:
            self.ready.append(event)
            self._after = event.seq
        elif event.seq > self._after:
            self._behind = True

    def replied(self, frames: list[bytes]) -> None:
        header, lines = frames
        page = Page.model_validate_json(header)
        events = [Event.model_validate_json(line) for line in lines.splitlines()]
        if page.id != self._request_id:
            return  # the answer to a repeat of a request already answered
        self._request_id += 1
        self._asked_at = None
        replaced = self._store not in (None, page.store)
        self._store = page.store
        if self._after is None:
            self._after = page.last
        elif replaced or self._after > page.last:
            self._after = min(self._after, page.since)
            self._notify("feed.reset", "the store is new or was restored, so numbers have changed")
            return
        else:
            if self._after < page.expired:
                missed = f"events {self._after + 1} to {page.expired} have expired"
                self._after = page.expired
                if not self._from_oldest:
                    self._notify("feed.expired", missed)
            if events:
                self.ready.extend(events)
                self._after = events[-1].seq
        self._from_oldest = False
        self._behind, self._announced = self._after < max(page.last, self._announced), 0

    def _notify(self, kind: str, detail: str) -> None:
        assert self._store is not None and self._after is not None
        now = datetime.now(UTC)
        self.ready.append(
            Event(store=self._store, seq=self._after, time=now, type=kind, detail=detail)
        )
