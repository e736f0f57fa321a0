"""What faces in general are like to one describer, and what a similarity is worth."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

__all__ = ["COHORT", "FLOOR_SIZES", "USUAL_RATE", "Background", "Calibration", "shipped", "unit"]

USUAL_RATE = 0.001
COHORT = 4  # runners-up that show whether a face resembles the gallery at large
FLOOR_SIZES = (1, 2, 5, 10)
_CROWDING_WEIGHT = 1.2


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(
        vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12), np.float32
    )


def shipped(describer: str) -> Path:
    return Path(__file__).parent / f"{describer}.npz"


class Calibration(NamedTuple):
    spread: float  # the deviation of similarities between different people
    tail_start: float  # one such pair in a thousand is more alike than this
    tail_scale: float  # the similarity that makes a pair e times rarer
    odds_slope: float  # log likelihood ratio = slope * similarity + offset
    odds_offset: float
    mismatch: float  # two photos of one person are hardly ever less alike
    relief: float  # off the floors, for a small face against clear photos
    surcharge: float  # on them, for a small face against small photos, which share its faults
    floors: tuple[float, ...]  # thresholds for strangers photographed like the enrolled

    def rare(self, rate: float) -> float:
        """The similarity that this share of pairs of different people exceeds."""
        return self.tail_start + self.tail_scale * math.log(1e-3 / rate)

    def threshold(
        self, people: int, rate: float, smallness: float = 0, small_photo: bool = False
    ) -> float:
        """The score that names `rate` of strangers: each person enrolled is one more chance."""
        floor = float(np.interp(math.log(people), np.log(FLOOR_SIZES), self.floors))
        # The others may not share a small photo's faults, so they can't be counted on to show them.
        small_floor = self.floors[0] + self.surcharge if small_photo else floor - self.relief
        floor += smallness * (small_floor - floor)
        return max(self.rare(rate / people), floor + self.tail_scale * math.log(USUAL_RATE / rate))

    def crowding(self, ranked: np.ndarray, people: int) -> np.ndarray:
        """What to take off the best of (..., rank) similarities when the next are high too.

        A shared camera or light lifts a stranger's similarity to everyone enrolled under it.
        """
        count = min(COHORT, people - 1)
        if count == 0:
            return np.zeros(ranked.shape[:-1])
        shares = [(people - 1.375 - rank) / (people - 0.75) for rank in range(count)]
        expected = self.spread * sum(map(NormalDist().inv_cdf, shares))
        excess = (ranked[..., 1 : count + 1].sum(axis=-1) - expected) / (count + 1)
        return np.asarray(_CROWDING_WEIGHT * np.maximum(excess, 0))


@dataclass(frozen=True)
class Background:
    """The PPCA models of variation within and between people, folded into one projection."""

    mean: np.ndarray  # (d,)
    projection: np.ndarray  # (d, q)
    calibration: Calibration

    def embed(self, descriptors: np.ndarray) -> np.ndarray:
        """Unit vectors whose dot product rises with the likelihood that they are one person."""
        return unit((descriptors - self.mean) @ self.projection)

    @property
    def fingerprint(self) -> str:
        """Stored vectors are valid only under the projection that made them."""
        return hashlib.sha256(self.mean.tobytes() + self.projection.tobytes()).hexdigest()[:8]

    def save(self, path: Path) -> None:
        steps = np.abs(self.projection).max(axis=1, keepdims=True) / 127 + 1e-12
        np.savez_compressed(
            path,
            mean=self.mean.astype(np.float32),
            projection=np.rint(self.projection / steps).astype(np.int8),
            steps=steps.astype(np.float32),
            calibration=np.array(self.calibration[:-1]),
            floors=np.array(self.calibration.floors),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            calibration = Calibration._make(
                [*file["calibration"].tolist(), tuple(file["floors"].tolist())]
            )
            return cls(file["mean"], file["projection"] * file["steps"], calibration)
