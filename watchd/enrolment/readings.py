"""What was found in the files of an import, before any of it is stored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from watchd.recognition.background import unit

__all__ = ["Reading", "Sample", "below_common_folder", "face_of", "faces_in"]


@dataclass(frozen=True, eq=False)
class Sample:
    """A portrait that has been described, as the store would keep it."""

    digest: str
    source: str
    crop: bytes  # PNG
    small: bool
    grade: float
    vector: np.ndarray


@dataclass(eq=False)
class Reading:
    shown: str  # where it is, with its folder and no password
    path: tuple[str, ...] = ()  # within the import; a folder's ends with an empty part
    samples: list[Sample] = field(default_factory=list)
    fault: str | None = None  # why there are no samples
    stray: bool = False  # it was never meant as a photo, so its name is nobody's


def below_common_folder(readings: Sequence[Reading]) -> list[Reading]:
    """A browser's paths start with the folder that was chosen, as `--from` would be given it."""
    top = readings[0].path[0]
    if all(reading.path[0] == top and reading.path[1:] for reading in readings):
        return [replace(reading, path=reading.path[1:]) for reading in readings]
    return list(readings)


def faces_in(readings: Iterable[Reading]) -> np.ndarray:
    """A vector for each file that shows a face."""
    return np.array([face_of([reading]) for reading in readings if reading.samples])


def face_of(readings: Iterable[Reading]) -> np.ndarray:
    return unit(np.sum([sample.vector for each in readings for sample in each.samples], axis=0))
