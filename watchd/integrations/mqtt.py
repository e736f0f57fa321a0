"""Every event to an MQTT broker, and the retained topics kept in step with the store."""

import hashlib
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from watchd.config import Mqtt
from watchd.errors import Missing
from watchd.events import Event
from watchd.feed.bookmarks import Bookmark
from watchd.feed.client import fetch_status
from watchd.feed.protocol import local_endpoint
from watchd.store import people

from .backlog import Backlog
from .home_assistant import Topics
from .outlet import Outlet
from .pending import Pending
from .report import Report
from .retained import Retained
from .session import Session

__all__ = ["MqttOutlet"]

_REVIEW_EVERY = 30.0  # pictures expire and cameras are removed without an event
_REVIEW_REFUSED_EVERY = 10.0
_REVIEWED_AFTER = ("person.forgotten", "person.merged", "visit.corrected")


class MqttOutlet(Outlet):
    longest_pause = 3.0

    def __init__(
        self, name: str, mqtt: Mqtt, backlog: Backlog, report: Report, stopping: threading.Event
    ) -> None:
        super().__init__(backlog)
        self._topics, self._report, self._stopping = Topics(mqtt), report, stopping
        # Under the same id, a connection ends the one before it, whose will then comes first.
        identity = repr((backlog.bookmark.token, backlog.state, mqtt.prefix)).encode()
        client_id = f"watchd{hashlib.sha256(identity).hexdigest()[:16]}"
        self._session = Session(mqtt, self._topics, client_id)
        ledger = Bookmark.path(backlog.state, name).with_suffix(".topics")
        self._retained = Retained(self._session, ledger, report)
        self._connected: dict[str, bool] | None = None  # by camera
        self._review_due = 0.0

    def tend(self) -> None:
        self._session.poll()
        if self._session.fresh or time.monotonic() >= self._review_due:
            self._review()
        self._report.set("broker", *self._session.problems())

    def _review(self) -> None:
        store, endpoint = self.backlog.store, local_endpoint(self.backlog.state)
        status = None if self._stopping.is_set() else fetch_status(endpoint, None, 1)
        known = status is not None and status.describer is not None
        if status and known:
            cameras = status.cameras.items()
            self._connected = {name: c.state in ("online", "obscured") for name, c in cameras}
        wanted: dict[str, bytes] = {}
        with store.transaction(write=False):
            for person in people.everyone(store):
                wanted |= self._topics.of_person(store, person.id, person.name)
            for camera, connected in (self._connected or {}).items():
                wanted |= self._topics.of_camera(store, camera, connected)
        # Clearing a camera's topics would delete its entities, so wait to know the cameras.
        self._retained.replace(wanted, clear_others=self._connected is not None)
        every = _REVIEW_REFUSED_EVERY if self._session.left_out else _REVIEW_EVERY
        self._review_due = time.monotonic() + (every if known else 0.5)

    def _touched_by(self, event: Event) -> dict[str, bytes]:
        store = self.backlog.store
        wanted: dict[str, bytes] = {}
        with store.transaction(write=False), suppress(Missing):
            if event.camera in (cameras := self._connected or {}):
                if event.type.startswith("camera."):
                    cameras[event.camera] = event.type != "camera.offline"
                wanted |= self._topics.of_camera(store, event.camera, cameras[event.camera])
            if event.person_id:
                name = people.name_of(store, event.person_id)
                wanted |= self._topics.of_person(store, event.person_id, name)
        return wanted

    def send(self, batch: Sequence[Pending]) -> None:
        (pending,) = batch
        event = pending.event
        new_camera = event.camera and event.camera not in (self._connected or {})
        if event.type in _REVIEWED_AFTER or (new_camera and not pending.late):
            self._review()
        # State first, so that an automation finds the picture of the visit that rang.
        self._retained.update(self._touched_by(event))
        ring = None if pending.late else self._topics.ring(event)
        self._session.send_event(pending.body())
        if ring:
            self._session.offer(dict([ring]), retain=False)

    def close(self) -> None:
        self._session.close()
