"""A visit's looks at one face, and which of them are worth a call of the describer."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from watchd.messages import Look
from watchd.quality import LARGE_FACE

from .decision import NEAR, Description, Verdict
from .describer import decode_crop

__all__ = ["Embed", "Evidence", "stack"]

Embed = Callable[[np.ndarray, bool], np.ndarray]  # the crop, and whether to mirror it

_WAITING, _KEPT = 10, 8  # looks and descriptions held
_STACK = 5
_SAME_POSE = 0.9  # correlation
_BETTER = 1.5  # times the best quality described
_SEEN_WELL = 0.5
_FIRST_PAUSE, _LONGEST_PAUSE = 1.5, 10.0  # seconds between tries at a face that lingers


def stack(crops: Sequence[np.ndarray]) -> tuple[np.ndarray, list[int]]:
    """Average the crops in the first one's pose, which takes out noise at no further call."""
    faces = [
        cv2.resize(crop[32:104, 24:88], (16, 18), interpolation=cv2.INTER_AREA) for crop in crops
    ]
    likeness = [cv2.matchTemplate(face, faces[0], cv2.TM_CCOEFF_NORMED)[0, 0] for face in faces]
    alike = [i for i, value in enumerate(likeness) if i == 0 or value >= _SAME_POSE][:_STACK]
    return np.rint(np.mean([crops[index] for index in alike], axis=0)).astype(np.uint8), alike


class Evidence:
    def __init__(self) -> None:
        self.best: Look | None = None
        self.descriptions: list[Description] = []
        self._waiting: list[Look] = []  # best first
        self._calls = 0
        self._described_at, self._pause = 0.0, _FIRST_PAUSE
        self._latest = 0.0

    def add(self, look: Look) -> None:
        self._latest = look.position
        if look.outshines(self.best):
            self.best = look
        if look.usable:
            self._waiting = sorted([*self._waiting, look], key=lambda held: -held.quality)[
                :_WAITING
            ]

    def absorb(self, other: "Evidence") -> None:
        """`other` has turned out to be of the same person."""
        for look in (*other._waiting, other.best):
            if look is not None and look not in self._waiting:
                self.add(look)
        if other.best in self._waiting and other.best not in other._waiting:
            self._waiting.remove(other.best)
        self._keep(other.descriptions)
        self._calls += other._calls

    def _keep(self, descriptions: list[Description]) -> None:
        self.descriptions = sorted(self.descriptions + descriptions, key=lambda d: -d.quality)[
            :_KEPT
        ]

    def waiting(self, quality: float = 0) -> int:
        """How many looks of this quality have yet to be described."""
        return sum(look.quality >= quality for look in self._waiting)

    def wants_more(self, verdict: Verdict, final: bool, cheap: bool) -> bool:
        """Whether describing the best waiting look could change an unnamed verdict."""
        if not self._waiting or verdict.reason == "nobody_enrolled":
            return False
        if cheap or not self.descriptions or verdict.match is None:
            return True
        seen, offered = self.descriptions[0].quality, self._waiting[0].quality
        if verdict.match.passes:  # only agreement is missing
            if final or self._lingers:
                return offered >= 0.6 * seen
            fresh = self._waiting[0].position == self._latest or len(self.descriptions) == 1
            return fresh and offered >= 0.75 * seen and len(self.descriptions) < 6
        if self._lingers:
            return offered >= 0.7 * seen
        if seen >= _SEEN_WELL and not verdict.match.within(2 * NEAR):
            return False
        if final:
            return offered > (0.9 if verdict.match.within(NEAR) else 1.05) * seen
        return offered >= (1.15 if verdict.match.within(NEAR / 2) else _BETTER) * seen

    @property
    def _lingers(self) -> bool:
        return self._latest - self._described_at >= self._pause

    def describe(self, embed: Embed) -> None:
        best = self._waiting[0]
        looks = [best]
        if best.box[2] < LARGE_FACE:  # averaging would lose a large one's detail
            # One look stays out of the stack, so that a second description can agree with it.
            looks += [look for look in self._waiting[2:] if look.quality >= 0.75 * best.quality]
        crop, used = stack([decode_crop(look.crop) for look in looks])
        self._waiting = [
            look for look in self._waiting if all(look is not looks[index] for index in used)
        ]
        # Every other call sees the mirror image, so that two calls err differently.
        vector = embed(crop, self._calls % 2 == 1)
        self._keep([Description(vector, best.quality * len(used) ** 0.1, best.box[2])])
        if self._calls and self._lingers:
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        self._calls += 1
        self._described_at = self._latest
