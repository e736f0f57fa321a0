"""Who a face in a still picture is, with the evidence."""

import logging
from functools import cached_property
from typing import Any

import numpy as np

from watchd.config import Recognition
from watchd.detection.detector import Detector, Face
from watchd.recognition.decision import judge
from watchd.recognition.describer import choose_describer
from watchd.recognition.roster import Roster
from watchd.store import people
from watchd.store.database import Store

from .portraits import cut_out

__all__ = ["Identifier"]

log = logging.getLogger(__name__)


class Identifier:
    def __init__(self, store: Store, settings: Recognition) -> None:
        self._store, self._settings = store, settings

    @cached_property
    def _roster(self) -> Roster:
        describer, trouble = choose_describer(self._settings.describer)
        if trouble:
            log.warning("degraded: %s", trouble)
        roster = Roster(self._store, describer, self._settings.wrong_name_rate)
        roster.complete()
        return roster

    def identify(self, detector: Detector, image: np.ndarray, face: Face) -> dict[str, Any]:
        crop, quality = cut_out(detector, image, face)
        match = self._roster.gallery.match(self._roster.describer.embed_photo(crop), face.box[2])
        verdict = judge(match, quality.fault, quality.usable)
        shortfall = match and (
            match.shortfall or (None if quality.usable else "the face is too poor to trust")
        )
        return {
            "person": verdict.person_id and people.name_of(self._store, verdict.person_id),
            "confidence": verdict.confidence,
            "reason": verdict.reason,
            "shortfall": shortfall,
            "candidates": [
                {
                    "person": people.name_of(self._store, candidate.person_id),
                    "similarity": round(candidate.similarity, 4),
                    "confidence": round(candidate.confidence, 4),
                }
                for candidate in (match.candidates[:3] if match else ())
            ],
        }
