"""Turns the messages of every camera into records, and knows how each camera is doing."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from watchd.events import StoredType, new_visit_id
from watchd.health import CameraHealth
from watchd.messages import Departure, Preview, Pulse, Sighting, Unexplained
from watchd.previews import MarkedFace
from watchd.store.history import Entry
from watchd.store.visits import Record, Tracked

from .entrance import Entrance, Means

__all__ = ["Recogniser"]

log = logging.getLogger(__name__)

_SILENT_FOR = 8.0
_NODE_GONE_AFTER = 600.0  # until then a node may come back and finish its open visits
_JITTER = 0.05  # seconds by which two measurements of a node's clock may differ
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
    node: str | None = None
    ever_heard: bool = False
    changed_at: float = -math.inf  # the time of its last camera event
    # Visits that an earlier recogniser left open, as the records that would end them.
    inherited: dict[str | None, Record] = field(default_factory=dict)


def _at(record: Record, time: float) -> Record:
    return replace(record, entry=replace(record.entry, time=time))


class Recogniser:
    def __init__(
        self,
        means: Means,
        left_open: Iterable[Record],
        last_on_track: Callable[[str], Tracked | None],
        now: float,
    ) -> None:
        """All times are this machine's uptime."""
        self._means, self._last_on_track = means, last_on_track
        self._cameras: dict[str, _Camera] = {}
        self.outcomes: Counter[str] = Counter()
        for ending in left_open:
            self._camera(ending.entry.camera or "", now).inherited[ending.entry.visit] = ending

    def _camera(self, name: str, now: float) -> _Camera:
        if name not in self._cameras:
            self._cameras[name] = _Camera(Entrance(name, self._means, self._visit_id), now)
        return self._cameras[name]

    def _visit_id(self, sighting: Sighting) -> str:
        """A track goes on with its stored visit, unless that was given up or has left it."""
        if (known := self._last_on_track(sighting.track)) is None:
            return sighting.track
        if known.ended is None:
            return known.visit if known.track == sighting.track else new_visit_id()
        sent_again = sighting.time <= known.ended + _JITTER  # so the store will pass it over
        return known.visit if sent_again else new_visit_id()

    @property
    def health(self) -> dict[str, CameraHealth]:
        return {name: camera.health for name, camera in self._cameras.items()}

    @property
    def open_visits(self) -> int:
        return sum(len(camera.entrance.visits) for camera in self._cameras.values())

    def nodes(self, now: float) -> dict[str, bool]:
        """Whether each node is being heard from."""
        cameras = self._cameras.values()
        heard = {c.node for c in cameras if c.ever_heard and now - c.heard_at < _SILENT_FOR}
        return {camera.node: camera.node in heard for camera in cameras if camera.node}

    def mark(self, preview: Preview) -> list[MarkedFace]:
        if (camera := self._cameras.get(preview.camera)) is None:
            return []
        verdicts = (camera.entrance.verdict_on(marker.track) for marker in preview.markers)
        return [
            MarkedFace(box=marker.box, person_id=verdict.person_id, reason=verdict.reason)
            for marker, verdict in zip(preview.markers, verdicts, strict=True)
        ]

    def is_live(self, name: str) -> bool:
        return name in self._cameras and self._cameras[name].live

    def handle(
        self, message: Sighting | Departure | Pulse | Unexplained, now: float
    ) -> Iterator[Record]:
        camera = self._camera(message.camera, now)
        camera.heard_at, camera.ever_heard = now, True
        if isinstance(message, Sighting):
            records = camera.entrance.sighting(message)
        elif isinstance(message, Departure):
            for visit, ending in camera.inherited.items():
                if ending.track == message.track:
                    camera.inherited[visit] = _at(ending, message.time)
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
                if earlier and earlier.entry.person_id:  # the name already published stands
                    record = _at(earlier, entry.time)
                self.outcomes[record.entry.reason or "named"] += 1
            yield record

    def _pulse(self, camera: _Camera, pulse: Pulse) -> Iterator[Record]:
        yield from self._keep_only(camera, pulse.tracks)
        camera.live = pulse.live
        yield from self._become(pulse.camera, pulse.health, pulse.time)

    def _become(self, name: str, health: CameraHealth, time: float) -> Iterator[Record]:
        camera, state, detail = self._cameras[name], health.state, health.detail
        before, camera.health, health.node = camera.health, health, camera.node
        if state in _STATE_EVENTS and (state, detail) != (before.state, before.detail):
            level = logging.INFO if state == "online" else logging.WARNING
            log.log(level, "%s is %s%s", name, state, f": {detail}" if detail else "")
            if state != before.state:
                # A node's backlog is older than the event that reported it silent.
                time = camera.changed_at = max(time, camera.changed_at) if camera.node else time
                yield Record(Entry(_STATE_EVENTS[state], time, name, detail=detail))

    def _keep_only(self, camera: _Camera, tracks: list[str]) -> Iterator[Record]:
        yield from camera.entrance.keep_only(tracks)
        taken_up = {visit.id for visit in camera.entrance.visits}
        yield from [
            ending
            for visit, ending in camera.inherited.items()
            if ending.track not in tracks and visit not in taken_up
        ]

    def sweep(self, owners: Mapping[str, str | None], now: float) -> Iterator[Record]:
        """Give up on cameras that have gone silent, and drop those no longer configured."""
        for name, node in owners.items():
            camera = self._camera(name, now)
            camera.node = camera.health.node = node
        for name, camera in list(self._cameras.items()):
            silence, state = now - camera.heard_at, camera.health.state
            gone = name not in owners and (silence > _SILENT_FOR or state == "finished")
            lost = silence > _SILENT_FOR and (camera.live or camera.node is not None)
            if gone or (lost and (camera.node is None or silence > _NODE_GONE_AFTER)):
                yield from self._tally(camera, self._keep_only(camera, []))
            if gone:
                del self._cameras[name]
            elif lost and state != "offline":
                source = f"node {camera.node}" if camera.node else "capture process"
                silent = {
                    "state": "offline",
                    "detail": f"its {source} is silent",
                    "overloaded": False,
                }
                yield from self._become(name, camera.health.model_copy(update=silent), now)

    def close(self) -> Iterator[Record]:
        """A node goes on watching, and brings the rest of its visits to the next recogniser."""
        for camera in self._cameras.values():
            last = camera.entrance.hand_over() if camera.node else self._keep_only(camera, [])
            yield from self._tally(camera, last)

    def forget_descriptions(self) -> None:
        for camera in self._cameras.values():
            camera.entrance.forget_descriptions()
