"""Turns the messages of every camera into records, and knows how each camera is doing."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from watchd.events import StoredType
from watchd.health import CameraHealth
from watchd.messages import Departure, Message, Pulse, Sighting
from watchd.store.history import Entry
from watchd.store.visits import Record

from .entrance import Entrance, Means

__all__ = ["Recogniser"]

log = logging.getLogger(__name__)

_SILENT_FOR = 10.0
_STATE_EVENTS: dict[str, StoredType] = {
    "online": "camera.online",
    "offline": "camera.offline",
    "obscured": "camera.obscured",
}


@dataclass
class _Camera:
    entrance: Entrance
    heard_at: float
    health: CameraHealth = field(default_factory=CameraHealth)
    live: bool = False
    # Visits that an earlier recogniser left open, as the events that would end them.
    inherited: dict[str | None, Entry] = field(default_factory=dict)


class Recogniser:
    def __init__(self, means: Means, left_open: Iterable[Entry], now: float) -> None:
        """Times called `now` are monotonic."""
        self._means = means
        self._cameras: dict[str, _Camera] = {}
        self.outcomes: Counter[str] = Counter()
        for entry in left_open:
            unnamed = None if entry.person_id else entry.reason or "uncertain"
            self._camera(entry.camera or "", now).inherited[entry.visit] = replace(
                entry, reason=unnamed
            )

    def _camera(self, name: str, now: float) -> _Camera:
        if name not in self._cameras:
            self._cameras[name] = _Camera(Entrance(name, self._means), now)
        return self._cameras[name]

    @property
    def health(self) -> dict[str, CameraHealth]:
        return {name: camera.health for name, camera in self._cameras.items()}

    @property
    def open_visits(self) -> int:
        return sum(len(camera.entrance.visits) for camera in self._cameras.values())

    def is_live(self, name: str) -> bool:
        return name in self._cameras and self._cameras[name].live

    def handle(self, message: Message, now: float) -> Iterator[Record]:
        camera = self._camera(message.camera, now)
        camera.heard_at = now
        if isinstance(message, Sighting):
            records = camera.entrance.sighting(message)
        elif isinstance(message, Departure):
            records = camera.entrance.departure(message)
        elif isinstance(message, Pulse):
            records = self._pulse(camera, message)
        else:
            entry = Entry("motion.unexplained", message.time, message.camera, message.visit)
            entry = replace(entry, box=message.box, position=message.position)
            records = iter([Record(entry, {"snapshot": message.snapshot})])
        return self._tally(camera, records)

    def _tally(self, camera: _Camera, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            entry = record.entry
            if entry.type == "visit.ended":
                earlier = camera.inherited.pop(entry.visit, None)
                if earlier and earlier.person_id:  # the name already published stands
                    record = Record(replace(earlier, time=entry.time))
                self.outcomes[record.entry.reason or "named"] += 1
            yield record

    def _pulse(self, camera: _Camera, pulse: Pulse) -> Iterator[Record]:
        yield from self._keep_only(camera, pulse.tracks)
        before, camera.health, camera.live = camera.health, pulse.health, pulse.live
        state, detail = pulse.health.state, pulse.health.detail
        if state in _STATE_EVENTS and (state, detail) != (before.state, before.detail):
            level = logging.INFO if state == "online" else logging.WARNING
            log.log(level, "%s is %s%s", pulse.camera, state, f": {detail}" if detail else "")
            if state != before.state:
                yield Record(Entry(_STATE_EVENTS[state], pulse.time, pulse.camera, detail=detail))

    def _keep_only(self, camera: _Camera, tracks: list[str]) -> Iterator[Record]:
        yield from camera.entrance.keep_only(tracks)
        yield from [
            Record(entry) for visit, entry in camera.inherited.items() if visit not in tracks
        ]

    def sweep(self, expected: Iterable[str], now: float, time: float) -> Iterator[Record]:
        """Give up on cameras that have gone silent, and drop those no longer configured."""
        expected = set(expected)
        for name in expected:
            self._camera(name, now)
        for name, camera in list(self._cameras.items()):
            silent = now - camera.heard_at > _SILENT_FOR
            if name not in expected and (silent or camera.health.state == "finished"):
                yield from self._tally(camera, self._keep_only(camera, []))
                del self._cameras[name]
            elif silent and camera.live and camera.health.state != "offline":
                health = CameraHealth(state="offline", detail="its capture process is silent")
                yield from self.handle(
                    Pulse(camera=name, time=time, health=health, tracks=[], live=True), now
                )

    def close(self) -> Iterator[Record]:
        for camera in self._cameras.values():
            yield from self._tally(camera, self._keep_only(camera, []))

    def forget_descriptions(self) -> None:
        for camera in self._cameras.values():
            camera.entrance.forget_descriptions()
