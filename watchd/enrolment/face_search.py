"""Finds a person's face in the stored pictures that don't bear their name, for `forget`."""

import json
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from watchd.config import Recognition
from watchd.errors import WatchdError
from watchd.progress import track
from watchd.recognition.decision import NEAR
from watchd.recognition.describer import Choice, choose_describer, decode_crop
from watchd.recognition.gallery import Gallery
from watchd.recognition.roster import Roster
from watchd.store import erasure, people, spans, visits
from watchd.store.database import Store
from watchd.store.forgetting import Traces

if TYPE_CHECKING:
    from watchd.detection.detector import Detector

__all__ = ["FaceSearch"]

# Someone who sits still loses their visit and stays in view. Each sight of them starts this again.
_STAYS_FOR = 600.0
_SMALLEST = 24  # pixels; a snapshot is a reduced frame


class FaceSearch:
    """For one erasure. A second call looks only at the pictures stored since the first."""

    def __init__(self, settings: Recognition) -> None:
        self._settings = settings
        self._gallery: Gallery | None = None
        self._faces: dict[str, bool] = {}  # by visit
        self._snapshots: dict[str, bool] = {}

    @cached_property
    def _choice(self) -> Choice:
        return choose_describer(self._settings.describer, fetch=False)

    @property
    def trouble(self) -> str | None:
        """Why the search was weaker than it should have been."""
        return None if self._gallery is None else self._choice.trouble

    @cached_property
    def _detector(self) -> "Detector":
        from watchd.detection.detector import Detector  # Numba, which most erasures do without

        return Detector(min_face=_SMALLEST)

    def __call__(self, store: Store, ids: Collection[str]) -> Traces:
        wanted = set(people.photo_owners(store).values()) & set(ids)
        if not wanted:
            return Traces(set(), set())
        own = set(erasure.visits_of(store, ids))
        unnamed = store.rows(
            "SELECT id, box FROM pictures JOIN visits ON visits.id = visit"
            " WHERE kind = 'face' AND person_id IS NULL AND NOT corrected"
        )
        unseen = [row for row in unnamed if row[0] not in own and row[0] not in self._faces]
        for visit, box in track(unseen, "Searching unnamed visits"):
            self._faces[visit] = False
            with suppress(WatchdError):  # it has just expired, or is no picture
                crop = decode_crop(visits.picture(store, visit, "face"))
                self._faces[visit] = self._is_of(store, wanted, crop, json.loads(box)[2])
        found = {visit for visit, _ in unnamed if self._faces.get(visit)}
        return Traces(found, self._shown_after(store, wanted, own | found))

    def _shown_after(self, store: Store, wanted: set[str], own: set[str]) -> set[str]:
        """Other people's visits whose snapshots show that the person stayed."""
        seen = spans.of_visits(store, own).values()
        erased, soon_after = spans.Coverage(seen), spans.Coverage(seen, _STAYS_FOR)
        shown, stays = set(), dict[str, float]()
        pictured = sorted(spans.pictured(store).items(), key=lambda pair: pair[1])
        for visit, span in track(pictured, "Searching snapshots"):
            near = soon_after.overlaps(span) or span.start <= stays.get(span.camera, -np.inf)
            if near and not erased.overlaps(span):
                if visit not in self._snapshots:
                    self._snapshots[visit] = self._is_in_snapshot(store, wanted, visit)
                if self._snapshots[visit]:
                    shown.add(visit)
                    stays[span.camera] = span.end + _STAYS_FOR
        return shown

    def _is_in_snapshot(self, store: Store, wanted: set[str], visit: str) -> bool:
        from .portraits import cut_out

        pictures = dict(store.rows("SELECT kind, image FROM pictures WHERE visit = ?", visit))
        snapshot = np.frombuffer(pictures.get("snapshot") or b"\0", np.uint8)
        if (image := cv2.imdecode(snapshot, cv2.IMREAD_COLOR)) is None:
            return False
        faces = self._detector.detect(image)
        if len(faces) == 1 and "face" in pictures:  # the visitor's own
            return False
        return any(
            self._is_of(store, wanted, cut_out(self._detector, image, face)[0], face.box[2])
            for face in faces
        )

    def _is_of(self, store: Store, wanted: set[str], crop: np.ndarray, width: float) -> bool:
        describer = self._choice.describer
        if self._gallery is None:
            self._gallery = Roster(store, describer, self._settings.wrong_name_rate).complete()
        match = self._gallery.match(describer.embed(crop), width)
        if match and match.best.person_id in wanted and match.within(NEAR) and not match.passes:
            match = self._gallery.match(describer.embed_photo(crop), width)  # a closer look
        return bool(match and match.best.person_id in wanted and (match.passes or match.crowded))
