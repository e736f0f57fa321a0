"""The enrolled, a vector each, and how a face compares with them. Pure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from watchd.quality import smallness_of

from .background import COHORT, Calibration, unit

__all__ = ["Candidate", "Gallery", "Match"]

_MARGIN = 0.7  # over the runner-up, in deviations of different people's similarity
_SURELY = 0.6  # deviations over the naming threshold at which a photo is of someone enrolled
_BLOCK = 256  # photos compared with everyone at a time


class Candidate(NamedTuple):
    person_id: str
    similarity: float
    confidence: float  # that it is this person, at even odds that a visitor is enrolled


@dataclass(frozen=True)
class Match:
    candidates: list[Candidate]  # nearest first
    score: float  # the best similarity, less crowding
    threshold: float
    margin: float  # needed over the runner-up
    spread: float

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    @property
    def lead(self) -> float:
        return (
            self.best.similarity - self.candidates[1].similarity if self.candidates[1:] else np.inf
        )

    @property
    def passes(self) -> bool:
        return self.score >= self.threshold and self.lead >= self.margin

    def within(self, deviations: float) -> bool:
        """Whether the score falls short of the threshold by no more than this."""
        return self.score >= self.threshold - deviations * self.spread

    @property
    def crowded(self) -> bool:
        """Whether only the runners-up keep it from passing."""
        return self.best.similarity >= self.threshold and not self.passes

    @property
    def shortfall(self) -> str | None:
        if self.crowded:
            return f"the runner-up is too near: the lead is only {self.lead:.2f}"
        if self.score < self.threshold:
            return f"the best score, {self.score:.2f}, is under the {self.threshold:.2f} needed"
        return None


def _surely_another(match: Match | None, owner: str | None) -> str | None:
    if match and match.best.person_id != owner and match.within(-_SURELY):
        return match.best.person_id
    return None


class Gallery:
    def __init__(
        self, owners: Sequence[str], vectors: np.ndarray, calibration: Calibration, rate: float
    ) -> None:
        """`owners` has the person of each photo's vector; `rate` is the tolerated wrong names."""
        self.calibration, self._rate = calibration, rate
        self._rows = {owner: row for row, owner in enumerate(dict.fromkeys(owners))}
        self._people = list(self._rows)
        rows = np.array([self._rows[owner] for owner in owners], np.intp)
        self._sums = np.zeros((len(self._people), vectors.shape[1]), np.float32)
        np.add.at(self._sums, rows, vectors)
        self._templates = unit(self._sums)
        self.seen_small: set[str] = set()  # who has a small photo, which small faces all resemble

    def __len__(self) -> int:
        return len(self._people)

    def add(self, person_id: str, vector: np.ndarray) -> None:
        if person_id not in self._rows:
            self._rows[person_id] = len(self._people)
            self._people.append(person_id)
            if len(self._people) > len(self._sums):  # doubling keeps a large import linear
                room = ((0, len(self._people)), (0, 0))
                self._sums, self._templates = (
                    np.pad(self._sums, room),
                    np.pad(self._templates, room),
                )
        row = self._rows[person_id]
        self._sums[row] += vector
        self._templates[row] = unit(self._sums[row])

    def look_alike(self, vector: np.ndarray, owner: str | None) -> str | None:
        """Who a new photo surely shows, if that is someone other than `owner`."""
        return _surely_another(self.match(vector), owner)

    def look_alikes(self, vectors: np.ndarray, owners: Sequence[str]) -> list[str | None]:
        """The same for many enrolled photos, leaving out the templates that they are part of."""
        found: list[str | None] = [None] * len(owners)
        if not len(self):
            return found
        least = self.calibration.threshold(len(self), self._rate)
        for start in range(0, len(owners), _BLOCK):
            block = vectors[start : start + _BLOCK] @ self._templates[: len(self)].T
            for index, similarities in enumerate(block, start):
                if (row := self._rows.get(owners[index])) is not None:
                    similarities[row] = -1
                if similarities.max() >= least:
                    found[index] = _surely_another(self._rank(similarities), owners[index])
        return found

    def match(self, vector: np.ndarray, width: float = math.inf) -> Match | None:
        """`width` is the face's, in pixels. None if nobody is enrolled."""
        return self._rank(self._templates[: len(self)] @ vector, width) if len(self) else None

    def _rank(self, similarities: np.ndarray, width: float = math.inf) -> Match:
        people, calibration = len(self), self.calibration
        nearest = np.argpartition(-similarities, min(COHORT, people - 1))[: COHORT + 1]
        nearest = nearest[np.argsort(-similarities[nearest], kind="stable")]
        ranked = similarities[nearest].astype(np.float64)
        scores = ranked - calibration.crowding(ranked, people)
        odds = np.exp(calibration.odds_slope * scores + calibration.odds_offset) / people
        confidences = odds / (1 + odds.sum())
        small_photo = self._people[nearest[0]] in self.seen_small
        return Match(
            [
                Candidate(self._people[row], similarity, confidence)
                for row, similarity, confidence in zip(
                    nearest, ranked.tolist(), confidences.tolist(), strict=True
                )
            ],
            float(scores[0]),
            calibration.threshold(people, self._rate, smallness_of(width), small_photo),
            _MARGIN * calibration.spread,
            calibration.spread,
        )
