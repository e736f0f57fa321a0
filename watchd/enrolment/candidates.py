"""Sorts the files of one folder by the names that they bear. Pure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np

from watchd.errors import WatchdError
from watchd.recognition.agreement import Faces, count_faces
from watchd.recognition.background import Calibration
from watchd.text import fold

from .labels import Kind, Marked, is_year, kind_of, short_name, split_marks
from .readings import Reading, face_of, faces_in

__all__ = ["Ambiguous", "Candidate", "by_name", "faces_of", "joined", "stem_of"]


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
    def kind(self) -> Kind:
        return Kind.CODE if self.is_folder and is_year(self.label) else kind_of(self.label)

    @property
    def has_face(self) -> bool:
        return any(reading.samples for reading in self.readings)


def stem_of(reading: Reading) -> str:
    return PurePosixPath(reading.path[-1]).stem


def joined(candidates: Iterable[Candidate]) -> list[list[Candidate]]:
    """Those with the same label together."""
    same = defaultdict(list)
    for candidate in candidates:
        same[fold(candidate.label)].append(candidate)
    return list(same.values())


def faces_of(groups: Iterable[Sequence[Candidate]]) -> list[np.ndarray]:
    """One vector for each group that shows a face, however many photos it has."""
    return [
        face_of(reading for candidate in group for reading in candidate.readings)
        for group in groups
        if any(candidate.has_face for candidate in group)
    ]


def by_name(
    files: Sequence[Reading], calibration: Calibration, is_enrolled: Callable[[str], bool]
) -> list[Candidate]:
    """`Ada_01` and `Ada_02` are Ada if their faces match, or can't tell and the names are plain."""
    marks = {file: split_marks(stem_of(file)) for file in files}
    for group in _sorted_by(files, lambda file: short_name(stem_of(file))).values():
        if count_faces(faces_in(group), calibration) is Faces.ONE:
            marks |= {f: marks[f]._replace(base=short_name(marks[f].base)) for f in group}
    series = _sorted_by(files, lambda file: marks[file].base)
    faces = {key: count_faces(faces_in(group), calibration) for key, group in series.items()}
    matched = {
        marks[file].style for key in series if faces[key] is Faces.ONE for file in series[key]
    }

    def counts_photos(mark: Marked) -> bool:
        vouched = mark.style in matched or is_enrolled(mark.base)
        return mark.counts_photos or (mark.padded and vouched)

    merged = {
        key
        for key, group in series.items()
        if faces[key] is Faces.ONE
        or (
            faces[key] is Faces.UNKNOWN
            and group[1:]
            and all(counts_photos(marks[f]) for f in group)
        )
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


def _sorted_by(
    files: Sequence[Reading], label: Callable[[Reading], str]
) -> dict[str, list[Reading]]:
    groups = defaultdict(list)
    for file in files:
        groups[fold(label(file))].append(file)
    return groups


def _is_first(mark: Marked) -> bool:
    return mark.padded and int(mark.number) == 1


def _claims_one(marks: Sequence[Marked], styles: set[tuple[str, int] | None]) -> bool:
    """Whether the marks can only be telling one person's photos apart."""
    unnumbered = not any(mark.number for mark in marks) and len(set(marks)) < len(marks)
    return unnumbered or any(mark.copy or (mark.padded and mark.style in styles) for mark in marks)
