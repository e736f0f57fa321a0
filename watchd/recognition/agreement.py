"""Whether photos show one person, and which of them don't. Pure.

`vectors` is always (photos, dimensions), of unit length.
"""

from enum import Enum, auto

import numpy as np

from .background import Calibration, unit

__all__ = ["Faces", "count_faces", "have_twins", "largest_group", "odd_ones"]

_MOST_SEEDS = 256  # photos tried as a group's centre, which keeps a large folder linear
_CROWD = 6  # photos from which their mean similarity tells, even if no single pair does


class Faces(Enum):
    ONE = auto()  # most are surely one person
    SEVERAL = auto()  # nobody has a majority
    UNKNOWN = auto()


def _sure(calibration: Calibration) -> float:
    """The similarity that even strangers photographed alike hardly reach."""
    return calibration.floors[0]


def largest_group(
    vectors: np.ndarray, similarity: float, grades: np.ndarray | None = None
) -> np.ndarray:
    """A mask of the most photos that are this like one of them. `grades` (0 to 1) settle a tie."""
    alike = vectors[:: -(-len(vectors) // _MOST_SEEDS)] @ vectors.T >= similarity
    best = 0 if grades is None else (alike * grades).max(axis=1) / 2
    return np.asarray(alike[(alike.sum(axis=1) + best).argmax()])


def have_twins(vectors: np.ndarray, among: np.ndarray, calibration: Calibration) -> bool:
    """Whether half of these, or more, are surely the same person as another row of `among`."""
    tried = vectors[:: -(-len(vectors) // _MOST_SEEDS)]
    twins = (tried @ among.T >= _sure(calibration)).sum(axis=1) > 1  # each matches itself
    return bool(2 * twins.sum() >= len(tried))


def count_faces(vectors: np.ndarray, calibration: Calibration) -> Faces:
    count = len(vectors)
    if count < 2:
        return Faces.UNKNOWN
    if 2 * largest_group(vectors, _sure(calibration)).sum() > count:
        return Faces.ONE
    mean = (np.square(vectors.sum(axis=0)).sum() - count) / (count * (count - 1))
    crowd = count >= _CROWD and mean < calibration.spread / 2
    if crowd or 2 * largest_group(vectors, calibration.mismatch).sum() <= count:
        return Faces.SEVERAL
    return Faces.UNKNOWN


def odd_ones(
    vectors: np.ndarray,
    trusted: np.ndarray,
    calibration: Calibration,
    grades: np.ndarray | None = None,
) -> np.ndarray:
    """A mask of the photos that show someone other than the trusted ones, or than the majority."""
    if len(trusted):
        odd = vectors @ unit(trusted.sum(axis=0)) < calibration.mismatch
    elif (core := largest_group(vectors, calibration.mismatch, grades)).sum() == 1:
        odd = ~core
    else:
        others = unit(vectors[core].sum(axis=0) - vectors * core[:, None])
        odd = (vectors * others).sum(axis=1) < calibration.mismatch
    # `builtin` can't tell a stranger from a change of pose, so its mismatch is below zero. But
    # where most photos agree closely, a true one is still more like them than the average stranger.
    if len(kept := np.vstack([trusted, vectors[~odd]])) > 2:
        close = largest_group(kept, _sure(calibration))
        if 2 * close.sum() > len(kept):
            odd |= vectors @ kept[close].sum(axis=0) < 0
    return np.asarray(odd)
