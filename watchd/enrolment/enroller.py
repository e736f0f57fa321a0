"""Checks portraits against each other and against the gallery, and stores those that pass."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from watchd.config import Recognition
from watchd.errors import Missing, WatchdError
from watchd.recognition.agreement import largest_group, odd_ones
from watchd.recognition.describer import Choice, choose_describer, decode_crop
from watchd.recognition.roster import Roster
from watchd.store import corrections, people, visits
from watchd.store.database import Store
from watchd.text import clean_name

from .layout import find_people
from .portraits import Portrait, digest_of, refuse_smear
from .readings import Reading, Sample, faces_in
from .sharpness import SMEAR, SOFT, grade, sharpness

__all__ = ["Enroller", "Outcome", "Rejection"]


class Rejection(NamedTuple):
    source: str
    reason: str
    forceable: bool = False  # it is about who the photo shows, on which the user has the last word


@dataclass
class Outcome:
    name: str  # empty for the files of an import that are nobody's
    added: int = 0
    known: int = 0  # were enrolled before
    rejected: list[Rejection] = field(default_factory=list)


def _faults(readings: Sequence[Reading]) -> list[Rejection]:
    return [Rejection(reading.shown, reading.fault) for reading in readings if reading.fault]


class Enroller:
    def __init__(
        self, store: Store, settings: Recognition, force: bool = False, fetch: bool = True
    ) -> None:
        """`force` takes the user's word over the checks on who a photo shows."""
        self.store, self._settings, self._force, self._fetch = store, settings, force, fetch

    @cached_property
    def choice(self) -> Choice:
        return choose_describer(self._settings.describer, self._fetch)

    @cached_property
    def roster(self) -> Roster:
        roster = Roster(self.store, self.choice.describer, self._settings.wrong_name_rate)
        roster.complete()
        return roster

    def digests(self) -> dict[str, int]:
        return people.digests(self.store)

    def describe(self, portrait: Portrait) -> Sample:
        crop = cv2.imencode(".png", portrait.crop)[1].tobytes()
        vector = self.choice.describer.embed_photo(portrait.crop)
        return Sample(
            portrait.digest, portrait.source, crop, portrait.small, portrait.grade, vector
        )

    def recall(self, photo: int, source: str) -> Sample | None:
        """An enrolled photo, which counts towards who is who without being read again."""
        stored = people.stored_photo(self.store, photo)
        if stored is None or not self.roster.has(photo):
            return None
        digest, crop, small = stored
        return Sample(digest, source, crop, small, 1, self.roster.vectors([photo])[0])

    def add_tree(self, readings: Sequence[Reading]) -> list[Outcome]:
        """Work out who is who, and only then enrol them."""
        calibration = self.choice.describer.calibration
        layout = find_people(readings, calibration, self._is_enrolled, self._force)

        def support(name: str) -> int:
            faces = faces_in(layout.people[name])
            agreeing = int(largest_group(faces, calibration.mismatch).sum()) if len(faces) else 0
            return 2 * agreeing - len(faces)

        # The surest go first, so that a misfiled photo can't take a face from its true name.
        order = sorted(layout.people, key=support, reverse=True)
        outcomes = {name: self.add(name, layout.people[name]) for name in order}
        strays = [Outcome("", rejected=_faults(layout.strays))] if layout.strays else []
        return [outcomes[name] for name in layout.people] + strays

    def _is_enrolled(self, name: str) -> bool:
        with suppress(WatchdError):
            return people.find(self.store, name) is not None
        return False

    def add(self, name: str, readings: Sequence[Reading]) -> Outcome:
        """Enrol under one name all the photos that pass, in one transaction."""
        try:
            outcome = Outcome(clean_name(name), rejected=_faults(readings))
        except WatchdError as error:
            printable = name.encode(errors="replace").decode()
            return Outcome(printable, rejected=[Rejection(r.shown, str(error)) for r in readings])
        places = {sample: reading.shown for reading in readings for sample in reading.samples}
        if not places:
            return outcome
        self.roster  # noqa: B018  (it may take long to make, so not while the store is held)
        with self.store.transaction():
            fresh = self._fresh(places, outcome)
            objections = {} if self._force or not fresh else self._objections(outcome.name, fresh)
            for sample in fresh:
                if sample in objections:
                    outcome.rejected.append(Rejection(places[sample], objections[sample], True))
                else:
                    self._store(outcome.name, sample)
                    outcome.added += 1
        return outcome

    def _fresh(self, places: dict[Sample, str], outcome: Outcome) -> list[Sample]:
        """The samples that aren't in the store yet. The others are noted in the outcome."""
        fresh: dict[str, Sample] = {}
        for sample, place in places.items():
            owner = people.owner_of(self.store, sample.digest)
            if owner is None:
                fresh.setdefault(sample.digest, sample)
            elif owner == people.find(self.store, outcome.name):
                outcome.known += 1
            else:
                reason = f"it is already enrolled as {people.name_of(self.store, owner)}"
                outcome.rejected.append(Rejection(place, reason))
        return list(fresh.values())

    def _store(self, name: str, sample: Sample) -> None:
        describer = self.choice.describer
        checked_by = people.FORCED if self._force else describer.name
        photo = people.add_photo(
            self.store, name, sample.digest, sample.source, sample.crop, sample.small, checked_by
        )
        people.save_descriptor(self.store, describer.key, photo, sample.vector.tobytes())
        self.roster.add(photo, people.require(self.store, name), sample.vector)

    def _objections(self, name: str, samples: list[Sample]) -> dict[Sample, str]:
        person_id, objections = people.find(self.store, name), {}
        for sample in samples:
            if twin := self.roster.gallery.look_alike(sample.vector, person_id):
                with suppress(Missing):  # forgotten while the photos were being read
                    other = people.name_of(self.store, twin)
                    objections[sample] = f"it looks like {other}, who is already enrolled"
        free = [sample for sample in samples if sample not in objections]
        own = [p.id for p in people.photos_of(self.store, person_id or "") if self.roster.has(p.id)]
        if not own and 2 * len(free) < len(samples):
            # Most of the photos are of someone enrolled, so the rest would be their second name.
            reason = "the other photos look like someone already enrolled"
            return objections | dict.fromkeys(free, reason)
        reason = f"it doesn't look like the same person as the other photos of {name}"
        return objections | dict.fromkeys(self._odd(free, own) if free else [], reason)

    def _odd(self, samples: list[Sample], enrolled: list[int]) -> list[Sample]:
        """Enrolled photos say who it is, unless they are poor and as many clear ones differ."""
        vectors = np.array([sample.vector for sample in samples])
        grades = np.array([sample.grade for sample in samples])
        calibration = self.choice.describer.calibration
        odd = odd_ones(vectors, self.roster.vectors(enrolled), calibration, grades)
        if enrolled and odd.any():
            levels = {p: _sharpness_of(people.crop_of(self.store, p)) for p in enrolled}
            clear = [photo for photo, level in levels.items() if level >= SOFT]
            second = odd_ones(vectors, self.roster.vectors(clear), calibration, grades)
            votes = sum(_sharpness_of(s.crop) >= SOFT for s in _where(samples, ~second))
            if clear:
                odd = second
            elif votes >= max(1, sum(level >= SMEAR for level in levels.values())):
                odd = second
                people.mark_outvoted(self.store, enrolled)
        return _where(samples, odd)

    def correct(self, visit: str, name: str | None) -> Outcome:
        """Say who a visit was, or that it was nobody enrolled. All of it happens, or none.

        The name stands even if the face is gone, or doesn't pass the checks for a photo.
        """
        corrections.require_correctable(self.store, visit)
        if name is None:
            corrections.correct(self.store, visit, None)
            return Outcome("")
        reading = self._read_visit(visit)
        with self.store.transaction():
            person_id = people.ensure(self.store, name, people.FROM_VISIT)
            corrections.correct(self.store, visit, person_id)
            if reading.samples:
                self.roster.complete()  # without the face under its former name
            return self.add(people.name_of(self.store, person_id), [reading])

    def _read_visit(self, visit: str) -> Reading:
        source = corrections.source_of(visit)
        try:
            face = visits.picture(self.store, visit, "face")
            crop = decode_crop(face)
            refuse_smear(crop)
        except Missing:
            # The picture may have expired since it was enrolled, and that photo is the same face.
            photo = people.photo_from(self.store, source)
            if photo and (sample := self.recall(photo, source)):
                return Reading(source, samples=[sample])
            return Reading(source, fault="no picture of its face is kept")
        except WatchdError as error:
            return Reading(source, fault=str(error))
        self.roster  # noqa: B018  (as in `add`)
        portrait = Portrait(crop, digest_of(face), source, grade(crop))
        return Reading(source, samples=[self.describe(portrait)])


def _where(samples: list[Sample], mask: np.ndarray) -> list[Sample]:
    return [sample for sample, chosen in zip(samples, mask, strict=True) if chosen]


def _sharpness_of(crop: bytes | None) -> float:
    with suppress(WatchdError):
        return sharpness(decode_crop(crop or b""))
    return 0
