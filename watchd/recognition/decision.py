"""From a visit's descriptions to a name, or to the reason for none. Pure."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from watchd.events import Reason

from .background import unit
from .gallery import Gallery, Match

__all__ = ["NEAR", "Description", "Verdict", "decide", "fuse", "judge"]

NEAR = 1.2  # deviations under the threshold within which a face may yet be that person's
_AGREEING_FRAMES = 2
_AGREEING_SHARE = 0.6


class Description(NamedTuple):
    vector: np.ndarray
    quality: float
    width: float = math.inf  # of the face, in pixels

    @property
    def weight(self) -> float:
        """Steep, because a poor frame says little that a good one of the same face doesn't."""
        return self.quality**4 + 1e-9


def _may_be(match: Match) -> bool:
    return match.within(NEAR) or match.crowded


class Verdict(NamedTuple):
    person_id: str | None = None
    confidence: float | None = None
    reason: Reason | None = None
    match: Match | None = None

    @property
    def nearest_id(self) -> str | None:
        """Who it is or may be."""
        return self.match.best.person_id if self.match and _may_be(self.match) else None


def fuse(descriptions: Sequence[Description]) -> np.ndarray:
    """One vector, scored as one face: frames of a visit are far from independent."""
    return unit(
        np.array([d.weight for d in descriptions])
        @ np.array([d.vector for d in descriptions])
        * 1e9
    )


def judge(match: Match | None, fault: Reason | None, supported: bool = True) -> Verdict:
    if match is None:
        return Verdict(reason="nobody_enrolled")
    if match.passes and supported:
        return Verdict(
            match.best.person_id, round(min(match.best.confidence, 0.9999), 4), None, match
        )
    return Verdict(reason=fault or ("uncertain" if _may_be(match) else "stranger"), match=match)


def decide(gallery: Gallery, descriptions: Sequence[Description], fault: Reason | None) -> Verdict:
    """A name needs the fused face to pass, and most of the frames to point the same way."""
    if not descriptions:
        return Verdict(reason=(fault or "uncertain") if len(gallery) else "nobody_enrolled")
    match = gallery.match(fuse(descriptions), max(d.width for d in descriptions))
    if match is None or not match.passes:
        return judge(match, fault)
    agreeing = []
    for description in descriptions:
        own = gallery.match(description.vector, description.width)
        if own and own.best.person_id == match.best.person_id and own.within(NEAR):
            agreeing.append(description.quality**2)
    share = sum(agreeing) / (sum(d.quality**2 for d in descriptions) + 1e-9)
    return judge(match, fault, len(agreeing) >= _AGREEING_FRAMES and share >= _AGREEING_SHARE)
