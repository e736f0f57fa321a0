"""Checks portraits against each other and against the gallery, and stores those that pass."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from watchd.config import Recognition
from watchd.errors import Missing
from watchd.recognition.background import unit
from watchd.recognition.describer import Choice, choose_describer, decode_crop
from watchd.recognition.gallery import Gallery
from watchd.recognition.roster import Roster
from watchd.store import corrections, people, visits
from watchd.store.database import Store
from watchd.text import clean_name

from .portraits import Portrait, digest_of

__all__ = ["Enroller", "Outcome"]

_SURELY = 0.6  # deviations over the naming threshold at which a new name is someone enrolled


@dataclass
class Outcome:
    name: str
    added: int = 0
    known: int = 0  # were enrolled before
    rejected: list[tuple[str, str]] = field(default_factory=list)  # source and reason


def _odd_ones(vectors: np.ndarray, template: np.ndarray | None, mismatch: float) -> np.ndarray:
    """Which vectors are of someone other than the template, or than most of the rest."""
    if template is None:
        alike = vectors @ vectors.T >= mismatch
        core = alike[alike.sum(axis=1).argmax()]  # the photo most like the rest, and those
        if core.sum() == 1:
            return np.asarray(~core)
        others = unit(vectors[core].sum(axis=0) - vectors * core[:, None])
        return np.asarray((vectors * others).sum(axis=1) < mismatch)
    return np.asarray(vectors @ template < mismatch)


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
    def _gallery(self) -> Gallery:
        return Roster(self.store, self.choice.describer, self._settings.wrong_name_rate).complete()

    def is_enrolled(self, digest: str, source: str, outcome: Outcome) -> bool:
        """If this very photo is in the store already, note that in the outcome."""
        owner = people.owner_of(self.store, digest)
        if owner is not None and owner == people.find(self.store, outcome.name):
            outcome.known += 1
        elif owner is not None:
            outcome.rejected.append(
                (source, f"it is already enrolled as {people.name_of(self.store, owner)}")
            )
        return owner is not None

    def add(self, portraits: Sequence[Portrait], outcome: Outcome) -> None:
        """Enrol portraits under `outcome.name`: all that pass, in one transaction."""
        distinct = {portrait.digest: portrait for portrait in portraits}.values()
        fresh = [p for p in distinct if not self.is_enrolled(p.digest, p.source, outcome)]
        if not fresh:
            return
        describer, gallery = self.choice.describer, self._gallery
        vectors = np.array([describer.embed_photo(portrait.crop) for portrait in fresh])
        objections = [None] * len(fresh) if self._force else self._objections(outcome.name, vectors)
        with self.store.transaction():
            for portrait, vector, objection in zip(fresh, vectors, objections, strict=True):
                if objection:
                    outcome.rejected.append((portrait.source, objection))
                elif not self.is_enrolled(portrait.digest, portrait.source, outcome):
                    crop = cv2.imencode(".png", portrait.crop)[1].tobytes()
                    photo = people.add_photo(
                        self.store,
                        outcome.name,
                        portrait.digest,
                        portrait.source,
                        crop,
                        portrait.small,
                    )
                    people.save_descriptor(self.store, describer.key, photo, vector.tobytes())
                    gallery.add(people.require(self.store, outcome.name), vector)
                    outcome.added += 1

    def _objections(self, name: str, vectors: np.ndarray) -> list[str | None]:
        gallery, person_id = self._gallery, people.find(self.store, name)
        twins = [self._someone_else(vector, person_id) for vector in vectors]
        objections = [twin and f"it looks like {twin}, who is already enrolled" for twin in twins]
        free = [index for index, twin in enumerate(twins) if twin is None]
        if person_id is None and 2 * len(free) < len(vectors):
            # Most of the photos are of someone enrolled, so the rest would be their second name.
            return [
                objection or "the other photos look like someone already enrolled"
                for objection in objections
            ]
        if free:
            odd = _odd_ones(
                vectors[free], gallery.template(person_id), gallery.calibration.mismatch
            )
            for index in np.array(free)[odd]:
                objections[index] = (
                    f"it doesn't look like the same person as the other photos of {name}"
                )
        return objections

    def _someone_else(self, vector: np.ndarray, person_id: str | None) -> str | None:
        match = self._gallery.match(vector)
        if match and match.best.person_id != person_id and match.within(-_SURELY):
            return people.name_of(self.store, match.best.person_id)
        return None

    def withdraw_visit(self, visit: str, unless: str | None = None) -> None:
        """Take a visit's face out of the gallery, if it is there under an id other than this."""
        with suppress(Missing):
            digest = digest_of(visits.picture(self.store, visit, "face"))
            if people.owner_of(self.store, digest) != unless:
                people.disown(self.store, digest)

    def from_visit(self, name: str, visit: str) -> Outcome:
        """Enrol a past visit's best face. A known name corrects the visit even if that fails."""
        outcome, source = Outcome(clean_name(name)), f"visit {visit}"
        visits.require(self.store, visit)
        self.withdraw_visit(visit, unless=people.find(self.store, name))
        try:
            face = visits.picture(self.store, visit, "face")
            self.add([Portrait(decode_crop(face), digest_of(face), source)], outcome)
        except Missing:
            outcome.rejected.append((source, "no picture of its face is kept"))
        if person_id := people.find(self.store, name):
            corrections.correct(self.store, visit, person_id)
        return outcome
