"""Every event to an MQTT broker, and the retained topics kept in step with the store."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from watchd import paths
from watchd.config import Mqtt
from watchd.errors import Missing
from watchd.events import Event
from watchd.feed.bookmarks import Bookmark
from watchd.feed.client import fetch_status
from watchd.feed.protocol import local_endpoint
from watchd.store import people

from .broker import Broker
from .home_assistant import Topics
from .outlet import Outlet, Undelivered, is_late

__all__ = ["MqttOutlet"]

_REVIEW_EVERY = 30.0  # pictures expire and cameras are removed without an event
_REVIEWED_AFTER = ("person.forgotten", "person.merged", "visit.corrected")


class MqttOutlet(Outlet):
    longest_pause = 3.0

    def __init__(self, name: str, mqtt: Mqtt, state: Path, start: Bookmark) -> None:
        super().__init__(name, state, start)
        self._mqtt, self._topics = mqtt, Topics(mqtt, self.store)
        self._broker: Broker | None = None
        self._connected: dict[str, bool] | None = None  # by camera
        self._published: dict[str, int] = {}  # hashes of what this connection has retained
        self._review_due = 0.0
        # Every topic that the broker may retain, so that it can be cleared in a later run.
        self._ledger = Bookmark.path(state, name).with_suffix(".topics")
        self._retained = set(self._ledger.read_text().split() if self._ledger.exists() else ())

    @contextmanager
    def _connection(self) -> Iterator[Broker]:
        try:
            if self._broker is None:
                self._broker = Broker(self._mqtt, self._topics.availability)
                self._published, self._review_due = {}, 0
                self._broker.publish({self._topics.availability: b"online"}, retain=True)
            yield self._broker
        except Undelivered:
            self.close()
            raise

    def tend(self) -> None:
        with self._connection() as broker:
            broker.keep_alive()
            if time.monotonic() >= self._review_due:
                self._review(broker)

    def _review(self, broker: Broker) -> None:
        status = (
            None if self.stopping.is_set() else fetch_status(local_endpoint(self.state), None, 1)
        )
        known = status is not None and status.describer is not None
        if status and known:
            cameras = status.cameras.items()
            self._connected = {name: c.state in ("online", "obscured") for name, c in cameras}
        self._review_due = time.monotonic() + (_REVIEW_EVERY if known else 0.5)
        wanted: dict[str, bytes] = {}
        with self.store.transaction(write=False):
            for person in people.everyone(self.store):
                wanted |= self._topics.of_person(person.id, person.name)
            for camera, connected in (self._connected or {}).items():
                wanted |= self._topics.of_camera(camera, connected)
        # Clearing a camera's topics would delete its entities, so wait to know the cameras.
        stale = self._retained - wanted.keys() if self._connected is not None else set()
        self._retain(broker, dict.fromkeys(sorted(stale), b"") | wanted)

    def _retain(self, broker: Broker, wanted: dict[str, bytes]) -> None:
        changed = {t: body for t, body in wanted.items() if self._published.get(t) != hash(body)}
        self._note(self._retained | {topic for topic, body in changed.items() if body})
        broker.publish(changed, retain=True)
        self._note(self._retained - {topic for topic, body in changed.items() if not body})
        self._published |= {topic: hash(body) for topic, body in changed.items()}

    def _note(self, retained: set[str]) -> None:
        if retained != self._retained:
            self._retained = retained
            with suppress(OSError):
                paths.write_private(self._ledger, "\n".join(sorted(retained)).encode())

    def _touched_by(self, event: Event) -> dict[str, bytes]:
        wanted: dict[str, bytes] = {}
        with self.store.transaction(write=False), suppress(Missing):
            if event.camera in (cameras := self._connected or {}):
                if event.type.startswith("camera."):
                    cameras[event.camera] = event.type != "camera.offline"
                wanted |= self._topics.of_camera(event.camera, cameras[event.camera])
            if event.person_id:
                name = people.name_of(self.store, event.person_id)
                wanted |= self._topics.of_person(event.person_id, name)
        return wanted

    def deliver(self, event: Event) -> bool:
        with self._connection() as broker:
            new_camera = event.camera and event.camera not in (self._connected or {})
            if event.type in _REVIEWED_AFTER or (new_camera and not is_late(event)):
                self._review(broker)
            # State first, so that an automation finds the picture of the visit that rang.
            self._retain(broker, self._touched_by(event))
            late = is_late(event)
            body = json.dumps({**event.model_dump(mode="json"), "late": late}).encode()
            messages = {self._topics.events: body}
            if not late and (ring := self._topics.ring(event)):
                messages[ring[0]] = ring[1]
            broker.publish(messages, retain=False)
        return True

    def close(self) -> None:
        if self._broker:
            self._broker.close()
        self._broker = None
