"""One camera's visits. Sightings in, records for the store out.

The tracker offers stretches: runs of frames that surely show one face. Each stretch is
described once and joins the open visit that it resembles, or starts a new one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Literal, Protocol

import numpy as np

from watchd.events import new_visit_id
from watchd.messages import Departure, Sighting
from watchd.store.history import Entry
from watchd.store.visits import PictureKind, Record

from .decision import Verdict, decide, fuse
from .evidence import Evidence
from .gallery import Gallery

__all__ = ["Entrance", "Means"]

_HIDDEN_FOR = 3.5  # seconds after which a visit can't be taken up again
_PATIENCE = 0.5  # seconds that a stretch may wait for a usable look
# The share of different people taken for one where the tracker agrees: after a gap, and without.
_AFTER_GAP_RATE, _UNBROKEN_RATE = 3e-3, 0.1
_TELLING = 0.2  # the quality of a look that can show that a track has changed hands
_MOST_CALLS = 3  # of the describer for one message


class Means(Protocol):
    """What an entrance borrows from the process."""

    @property
    def gallery(self) -> Gallery: ...

    @property
    def cheap(self) -> bool:
        """Whether the describer can be called on every look."""

    @property
    def hurried(self) -> bool:
        """Whether the describer must be spared."""

    def embed(self, crop: np.ndarray, mirrored: bool) -> np.ndarray: ...


@dataclass(eq=False)
class _Visit:
    id: str
    started: float
    seen: float
    snapshot: bytes | None
    evidence: Evidence = field(default_factory=Evidence)
    verdict: Verdict = field(default_factory=Verdict)
    track: str = ""  # the last to show this person
    zone: str | None = None
    direction: str | None = None

    def enter(self, zone: str | None, direction: str | None) -> None:
        """The last word on each counts."""
        self.zone, self.direction = zone or self.zone, direction or self.direction


@dataclass
class _Stretch:
    id: int | None  # None once its person has turned up on another track
    visit: _Visit  # its own until it is placed
    began: float = 0  # its position in the stream
    was_hidden: bool = True
    placed: bool = False
    before: _Visit | None = None  # whom this track showed until now


class Entrance:
    def __init__(
        self, camera: str, means: Means, visit_id: Callable[[Sighting], str] = attrgetter("track")
    ) -> None:
        """`visit_id` is asked at the first sight of a track, which may be new only to this run."""
        self._camera, self._means, self._visit_id = camera, means, visit_id
        self._stretches: dict[str, _Stretch] = {}  # by track
        self.visits: list[_Visit] = []

    def sighting(self, sighting: Sighting) -> Iterator[Record]:
        stretch = self._stretches.get(sighting.track)
        if stretch is None or stretch.id != sighting.stretch:
            if stretch and not stretch.placed:
                yield from self._place(stretch, [], final=True)
            visit_id = new_visit_id() if stretch else self._visit_id(sighting)
            visit = _Visit(
                visit_id, sighting.time, sighting.time, sighting.snapshot, track=sighting.track
            )
            before = (stretch.visit if stretch.placed else stretch.before) if stretch else None
            stretch = self._stretches[sighting.track] = _Stretch(
                sighting.stretch, visit, sighting.look.position, sighting.was_hidden, before=before
            )
        stretch.visit.evidence.add(sighting.look)
        stretch.visit.seen = sighting.time
        stretch.visit.enter(sighting.zone, sighting.direction)
        if not stretch.placed:
            yield from self._place(stretch, sighting.company, final=False)
        if stretch.placed:
            yield from self._weigh(stretch.visit, final=False)
        yield from self._end_abandoned(sighting.time)

    def departure(self, departure: Departure) -> Iterator[Record]:
        stretch = self._stretches.get(departure.track)
        if stretch is None:
            return
        if not stretch.placed:
            yield from self._place(stretch, [], final=True)
        del self._stretches[departure.track]
        visit = stretch.visit
        if stretch.placed and stretch.id is not None:
            visit.seen = max(visit.seen, departure.time)
            if (
                departure.snapshot
                and visit.evidence.best
                and visit.evidence.best.position >= stretch.began
            ):
                visit.snapshot = departure.snapshot
        for visit in [visit for visit in self.visits if visit.track == departure.track]:
            yield from self._end(visit)

    def keep_only(self, tracks: list[str]) -> Iterator[Record]:
        """End the visits of tracks that the capture process no longer has."""
        for track in [track for track in self._stretches if track not in tracks]:
            yield from self.departure(Departure(camera=self._camera, time=0, track=track))

    def hand_over(self) -> Iterator[Record]:
        """Say all that is known so far, and leave the visits open for the next recogniser."""
        for stretch in list(self._stretches.values()):
            if not stretch.placed:
                yield from self._place(stretch, [], final=True)
        for visit in self.visits:
            yield from self._weigh(visit, final=True)

    def verdict_on(self, track: str) -> Verdict:
        stretch = self._stretches.get(track)
        return stretch.visit.verdict if stretch and stretch.id is not None else Verdict()

    def forget_descriptions(self) -> None:
        """The describer has changed."""
        for visit in (*self.visits, *(stretch.visit for stretch in self._stretches.values())):
            visit.evidence.descriptions.clear()

    def _place(self, stretch: _Stretch, company: list[str], final: bool) -> Iterator[Record]:
        own, before = stretch.visit, stretch.before
        # A lone or poor look after a break is mostly of the same person leaving the picture.
        ready = own.evidence.waiting(_TELLING) >= 2 if before else own.evidence.waiting()
        if ready and not self._means.hurried:
            own.evidence.describe(self._means.embed)
        elif not final and own.seen - own.started < _PATIENCE:
            return
        earlier = self._same_person(stretch, company)
        if before and before not in self.visits and final and not own.evidence.descriptions:
            return
        if earlier is None and before and before in self.visits:
            if before.evidence.descriptions and not own.evidence.descriptions:
                before.seen = own.seen
                return  # no way to tell yet, and an unchecked face must not borrow a name
            earlier = None if before.evidence.descriptions else before
        stretch.placed = True
        if earlier:
            if own.evidence.best and own.evidence.best.outshines(earlier.evidence.best):
                earlier.snapshot = own.snapshot or earlier.snapshot
            earlier.evidence.absorb(own.evidence)
            earlier.enter(own.zone, own.direction)
            earlier.seen, earlier.track, stretch.visit = own.seen, own.track, earlier
            # The track that showed this person before can't speak for them any more.
            for track, other in list(self._stretches.items()):
                if other is not stretch and other.visit is earlier:
                    self._stretches[track] = _Stretch(None, earlier, placed=True)
        else:
            self.visits.append(own)
            yield self._record(own, "visit.started", own.started, Verdict())

    def _same_person(self, stretch: _Stretch, company: list[str]) -> _Visit | None:
        own = stretch.visit
        if not own.evidence.descriptions:
            return None
        vector, calibration = fuse(own.evidence.descriptions), self._means.gallery.calibration
        best, best_excess = None, 0.0
        for visit in self.visits:
            elsewhere = visit.track in company and self._stretches[visit.track].visit is visit
            if elsewhere or not visit.evidence.descriptions:
                continue
            needed = calibration.floors[0]
            if visit is stretch.before:
                rate = _AFTER_GAP_RATE if stretch.was_hidden else _UNBROKEN_RATE
                needed = max(calibration.rare(rate), calibration.mismatch)
            excess = float(fuse(visit.evidence.descriptions) @ vector) - needed
            if excess > best_excess:
                best, best_excess = visit, excess
        return best

    def _weigh(self, visit: _Visit, final: bool) -> Iterator[Record]:
        if visit.verdict.person_id:
            return
        evidence = visit.evidence
        fault = evidence.best.fault if evidence.best else None
        visit.verdict = decide(self._means.gallery, evidence.descriptions, fault)
        for _ in range(_MOST_CALLS):
            if (
                visit.verdict.person_id
                or self._means.hurried
                or not evidence.wants_more(visit.verdict, final, self._means.cheap)
            ):
                break
            evidence.describe(self._means.embed)
            visit.verdict = decide(self._means.gallery, evidence.descriptions, fault)
        if visit.verdict.person_id:
            yield self._record(visit, "visit.identified", visit.seen, visit.verdict)

    def _end_abandoned(self, now: float) -> Iterator[Record]:
        """End the visits whose track has gone on with someone else."""
        for visit in list(self.visits):
            stretch = self._stretches[visit.track]
            if stretch.visit is not visit and now - visit.seen > _HIDDEN_FOR:
                yield from self._end(visit)

    def _end(self, visit: _Visit) -> Iterator[Record]:
        yield from self._weigh(visit, final=True)
        self.visits.remove(visit)
        yield self._record(visit, "visit.ended", visit.seen, visit.verdict)

    def _record(
        self,
        visit: _Visit,
        kind: Literal["visit.started", "visit.identified", "visit.ended"],
        time: float,
        verdict: Verdict,
    ) -> Record:
        look = visit.evidence.best
        assert look is not None
        entry = Entry(
            kind,
            time,
            self._camera,
            visit.id,
            verdict.person_id,
            verdict.confidence,
            verdict.reason,
            zone=visit.zone,
            direction=visit.direction,
        )
        pictures: dict[PictureKind, bytes] = {"face": look.crop}
        if visit.snapshot:
            pictures["snapshot"], visit.snapshot = visit.snapshot, None
        entry = replace(entry, box=look.box, position=look.position)
        return Record(entry, pictures, verdict.nearest_id, visit.track)
