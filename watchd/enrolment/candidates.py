"""Sorts the files of one folder by the names that they bear. Pure."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np

from watchd.errors import WatchdError
from watchd.recognition.agreement import Faces, count_faces
from watchd.recognition.background import Calibration

from .labels import Kind, Marked, kind_of, split_marks
from .readings import Reading, face_of, faces_in

__all__ = ["Ambiguous", "Candidate", "by_name", "compare", "joined", "key_of", "stem_of"]


class Ambiguous(WatchdError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"nothing was enrolled, because {cause}: {remedy}")


@dataclass(frozen=True)
class Candidate:
    """Files that are one person, if their label turns out to be a person's name."""

    label: str
    readings: list[Reading]
    place: tuple[str, ...]  # the folder that holds the label
    is_folder: bool = False
    grouped: bool = False  # it lies in a folder such as `staff`
    doubt: Ambiguous | None = None  # what stands against its being a person

    @property
    def has_face(self) -> bool:
        return any(reading.samples for reading in self.readings)


def key_of(label: str) -> str:
    """Like `name_key`, for text that may be no valid name."""
    return unicodedata.normalize("NFC", " ".join(label.casefold().split()))


def stem_of(reading: Reading) -> str:
    return PurePosixPath(reading.path[-1]).stem


def joined(candidates: Iterable[Candidate]) -> list[list[Candidate]]:
    """Those with the same label together."""
    same = defaultdict(list)
    for candidate in candidates:
        same[key_of(candidate.label)].append(candidate)
    return list(same.values())


def compare(groups: Iterable[Sequence[Candidate]], calibration: Calibration) -> Faces:
    """How many people these are, with one vote for each group."""
    faces = [
        face_of(reading for candidate in group for reading in candidate.readings)
        for group in groups
        if any(candidate.has_face for candidate in group)
    ]
    return count_faces(np.array(faces), calibration)


def by_name(
    files: Sequence[Reading], calibration: Calibration, is_enrolled: Callable[[str], bool]
) -> list[Candidate]:
    """`Ada_01` and `Ada_02` are Ada, unless their faces show that the numbers are part of names."""
    marks = {file: split_marks(stem_of(file)) for file in files}
    series = defaultdict(list)
    for file in files:
        series[key_of(marks[file].base)].append(file)
    faces = {key: count_faces(faces_in(group), calibration) for key, group in series.items()}
    merged = {
        key
        for key, group in series.items()
        if len(group) > 1 and _is_series([marks[file] for file in group], faces[key])
    }
    styles = {marks[file].style for key in merged for file in series[key]} - {None}
    found = []
    for key, group in series.items():
        first, place = marks[group[0]], group[0].path[:-1]
        whole = Candidate(first.base, group, place)
        apart = [Candidate(stem_of(file), [file], place) for file in group]
        if all(is_enrolled(candidate.label) for candidate in apart):
            found += apart
        elif key in merged:
            found.append(whole)
        elif len(group) == 1:
            counted = first.copy or first.style in styles or _is_first(first)
            known = not first.may_be_an_id and first.padded and is_enrolled(first.base)
            found += [whole] if counted or known else apart
        elif faces[key] is Faces.SEVERAL and _claims_one([marks[file] for file in group], styles):
            doubt = Ambiguous(
                f"{group[0].shown} and {group[-1].shown} bear one name but show different people",
                "rename or remove the wrong one",
            )
            found.append(replace(whole, doubt=doubt))
        else:
            found += apart
    return found


def _is_first(mark: Marked) -> bool:
    return mark.padded and int(mark.number) == 1


def _is_series(marks: Sequence[Marked], faces: Faces) -> bool:
    if faces is Faces.UNKNOWN:
        return not any(mark.may_be_an_id for mark in marks)
    # One wrong photo among a person's numbered ones is for the enroller to reject.
    surely = kind_of(marks[0].base) is Kind.FULL_NAME and all(mark.padded for mark in marks)
    return faces is Faces.ONE or (surely and len(marks) < 6)


def _claims_one(marks: Sequence[Marked], styles: set[tuple[str, int] | None]) -> bool:
    """Whether the marks can only be telling one person's photos apart."""
    unnumbered = not any(mark.number for mark in marks) and len(set(marks)) < len(marks)
    return unnumbered or any(mark.copy or (mark.padded and mark.style in styles) for mark in marks)
