"""One outlet's thread: events in order, and another try after a failure of any kind."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import takewhile

import zmq

from watchd.child import Orders
from watchd.config import Mqtt, Webhook
from watchd.feed.bookmarks import Bookmark
from watchd.feed.protocol import local_endpoint

from . import filters
from .backlog import Backlog
from .failures import Refused, Undelivered, explain
from .mqtt import MqttOutlet
from .outlet import Outlet
from .pending import Pending
from .refusals import Refusals
from .report import WAITING, Report
from .webhook import WebhookOutlet

__all__ = ["Delivery"]

_TICK = _FIRST_PAUSE = 0.5
_CHECK_FILTERS_EVERY = 2.0
_GATHER_PAUSE, _GATHER_ROUNDS = 1.0, 10


class Delivery(threading.Thread):
    """The feed says when to look. Each try reads the store, so an erasure meanwhile holds."""

    def __init__(self, name: str, orders: Callable[[], Orders]) -> None:
        """`orders` gives the latest, since a reload may change the cameras."""
        super().__init__(name=name, daemon=True)
        self.stopping, self._orders = threading.Event(), orders
        self._state, self._settings = orders().state, orders().config.outlets[name]
        self._start = Bookmark(store=orders().start[0], seq=orders().start[1])
        self._report = Report(self._state, name)
        self._outlet: Outlet | None = None
        self._refusals, self._skipped = Refusals(""), 0
        self._filters_due = 0.0

    def run(self) -> None:
        bell: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        bell.subscribe(b"")
        bell.connect(local_endpoint(self._state))
        pause = _FIRST_PAUSE
        while True:
            stopping = self.stopping.is_set()
            try:
                busy = self._step(self._open())
            except Exception as error:
                failure = self._fail(error)
                pause = min(pause, (self._outlet or Outlet).longest_pause)
                if stopping or not self._back_off(failure, pause):
                    break
                pause *= 2
                continue
            pause = _FIRST_PAUSE
            if not busy:
                if stopping:
                    break
                bell.poll(int(1000 * _TICK))
                while bell.poll(0):
                    bell.recv()
        bell.close()
        if self._outlet:
            self._outlet.close()

    def _open(self) -> Outlet:
        if self._outlet is None:
            backlog = Backlog(self._state, self.name, self._start, self._report)
            self._outlet = (
                MqttOutlet(self.name, self._settings, backlog, self._report, self.stopping)
                if isinstance(self._settings, Mqtt)
                else WebhookOutlet(self._settings, backlog, self._report)
            )
        return self._outlet

    def _fail(self, error: Exception) -> Undelivered:
        failure = explain(error)
        self._report.set("delivery", f"{failure.cause}{WAITING}: {failure.remedy}")
        if not isinstance(failure, Refused):
            self._refusals.doubt()
        if self._outlet:
            self._outlet.backlog.save()
            self._outlet.backlog.save(spare=True)
        return failure

    def _back_off(self, failure: Undelivered, pause: float) -> bool:
        """False if told to stop while the receiver still wants to be left alone."""
        deadline = time.monotonic() + max(pause, failure.retry_after)
        while (left := deadline - time.monotonic()) > 0:
            if self.stopping.wait(min(left, _TICK)):
                return not failure.retry_after
            with suppress(Exception):  # the next try meets it again, and reports it
                news = self._outlet and self._look(self._outlet.backlog)
                if news and isinstance(failure, Refused) and failure.blamed:
                    break  # a new event may be one that it takes
        return True

    def _look(self, backlog: Backlog) -> bool:
        """Keep the status current. True if the log has changed."""
        self._report.refresh()
        changed = backlog.refresh()
        if self._refusals.store != backlog.bookmark.store:
            self._refusals = Refusals(backlog.bookmark.store)
        if isinstance(self._settings, Webhook) and time.monotonic() >= self._filters_due:
            self._filters_due = time.monotonic() + _CHECK_FILTERS_EVERY
            self._report.set(
                "filter",
                *filters.problems(self._settings, self._orders().config, backlog.store),
                logged="a filter can't match: `watchd status` says which",
            )
        return changed

    def _step(self, outlet: Outlet) -> bool:
        """Send the next message. False if there was none."""
        backlog = outlet.backlog
        self._look(backlog)
        outlet.tend()
        if batch := self._gather(outlet):
            backlog.advance(batch[0].event.seq - 1)
            try:
                self._send(outlet, batch)
            except Refused as refusal:
                if not self._get_past(outlet, batch, refusal):
                    raise
            else:
                backlog.advance(batch[-1].event.seq)
                self._refusals.doubt()
        else:
            backlog.advance(backlog.scanned)
            backlog.save(spare=True)
        backlog.save()
        self._report.set("delivery")
        return bool(batch)

    def _due(self, outlet: Outlet) -> Iterator[Pending]:
        return (item for item in outlet.due() if item.event.seq not in self._refusals.taken)

    def _next_batch(self, outlet: Outlet) -> list[Pending]:
        due = self._due(outlet)
        if (first := next(due, None)) is None:
            return []
        stale = outlet.summarises and first.late
        return [first, *takewhile(lambda pending: pending.late, due)] if stale else [first]

    def _gather(self, outlet: Outlet) -> list[Pending]:
        """A node's backlog reaches the store bit by bit, so a summary waits for its end."""
        batch, size = self._next_batch(outlet), 0
        for _ in range(_GATHER_ROUNDS):
            if not (outlet.summarises and len(batch) > size and batch[0].late):
                break
            self.stopping.wait(_GATHER_PAUSE)
            self._look(outlet.backlog)
            batch, size = self._next_batch(outlet), len(batch)
        return batch

    def _send(self, outlet: Outlet, batch: list[Pending]) -> None:
        outlet.send(batch)
        for pending in batch:
            outlet.backlog.note_sent(pending.event)

    def _get_past(self, outlet: Outlet, batch: list[Pending], refusal: Refused) -> bool:
        """Skip what was refused, or find out whether to. False if everything must wait."""
        refusals, last = self._refusals, batch[-1].event.seq
        refusals.count(batch[0].event.seq)
        if refusals.is_hopeless(refusal):
            self._skipped = len(batch) + (self._skipped if self._report.shows("skip") else 0)
            earlier = f" and {self._skipped - 1} before it" if self._skipped > 1 else ""
            self._report.notice(
                "skip",
                f"skipped event {last}{earlier}, since {refusal.cause} though it takes others:"
                f" see it with `watchd events --after {last - 1}`, and {refusal.remedy}",
            )
            outlet.backlog.advance(last)
            return True
        if refusals.is_persistent(refusal):
            for probe in refusals.probes(p for p in self._due(outlet) if p.event.seq > last):
                with suppress(Refused):
                    self._send(outlet, [probe])
                    refusals.note_taken(probe.event.seq)
                    return True
        return False
