"""Works out who is who in a tree of files, from their names and their faces. Pure."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from watchd.recognition.agreement import Faces, count_faces, have_twins
from watchd.recognition.background import Calibration

from .candidates import Ambiguous, Candidate, by_name, faces_of, joined, stem_of
from .labels import Kind, has_collective_word, is_camera_name, is_collective, kind_of, repeats
from .readings import Reading, faces_in
from .roles import Folder, Role, roles_of

__all__ = ["Layout", "find_people"]

_DEEPEST = 64  # folders; only a made-up zip goes further
_NAME_THEM = "give each person a folder or a file with their name, or enrol one person by name"


class Layout(NamedTuple):
    people: dict[str, list[Reading]]
    strays: list[Reading]  # nobody's, each with its fault


def find_people(
    readings: Sequence[Reading],
    calibration: Calibration,
    is_enrolled: Callable[[str], bool] = lambda name: False,
    force: bool = False,
) -> Layout:
    """Raises `Ambiguous` rather than guess. With `force`, a folder in doubt is one person's."""
    if any(len(reading.path) > _DEEPEST for reading in readings):
        raise Ambiguous(f"its folders are over {_DEEPEST} deep", _NAME_THEM)
    return _Survey(calibration, is_enrolled, force).run(list(readings))


@dataclass
class _Survey:
    calibration: Calibration
    is_enrolled: Callable[[str], bool]
    force: bool

    def run(self, readings: list[Reading]) -> Layout:
        top = self._open((), readings, owner=None)
        groups = joined(top.named)
        if not self.force:
            self._require_names(top.unnamed, groups)
        people = {}
        for namesakes in groups:
            self._require_one(namesakes)
            people[namesakes[0].label] = [each for one in namesakes for each in one.readings]
        strays = [
            replace(each, samples=[], fault="nothing says who is in it") if each.samples else each
            for each in top.unnamed
        ]
        return Layout(dict(sorted(people.items())), strays)

    def _compare(self, groups: Sequence[Sequence[Candidate]]) -> Faces:
        return count_faces(np.array(faces_of(groups)), self.calibration)

    def _require_names(self, unnamed: list[Reading], groups: list[list[Candidate]]) -> None:
        if nameless := [reading for reading in unnamed if reading.samples]:
            more = f" and {len(nameless) - 1} more" if nameless[1:] else ""
            raise Ambiguous(f"nothing says who is in {nameless[0].shown}{more}", _NAME_THEM)
        if all(g[0].kind <= Kind.WORD for g in groups) and self._compare(groups) is Faces.ONE:
            raise Ambiguous("the files all seem to show one person, and name nobody", _NAME_THEM)
        # A label such as `20230145` is a person's only if its face is nobody else's.
        coded = [g for g in groups if g[0].kind <= Kind.CODE and g[0].has_face]
        if coded and have_twins(
            np.array(faces_of(coded)), np.array(faces_of(groups)), self.calibration
        ):
            cause = f"labels such as {coded[0][0].label!r} name nobody, and their faces recur"
            raise Ambiguous(cause, _NAME_THEM)

    def _require_one(self, namesakes: list[Candidate]) -> None:
        places = defaultdict(list)
        for candidate in namesakes:
            if candidate.doubt and not self.force:
                raise candidate.doubt
            if candidate.has_face:
                places[candidate.place].append(candidate)
        first, *others = places.values() or [[]]
        for other in others:
            faces = self._compare([first, other])
            if faces is Faces.SEVERAL or (faces is Faces.UNKNOWN and not self.force):
                raise Ambiguous(
                    f"{first[0].readings[0].shown} and {other[0].readings[0].shown} are both"
                    f" {other[0].label!r} and may be different people",
                    "rename one, or put their photos in one folder",
                )

    def _may_name(self, label: str, at_top: bool, is_file: bool) -> bool:
        """More passes for a name at the top, as the user has pointed straight at it."""
        kind = kind_of(label)
        if not label or is_collective(label):
            return False
        if kind is Kind.NOBODY or (is_file and is_camera_name(label)):
            return at_top and (self.force or self.is_enrolled(label))
        return at_top or kind >= (Kind.CODE if is_file else Kind.COUNTER)

    def _open(self, path: tuple[str, ...], readings: list[Reading], owner: str | None) -> Folder:
        """`owner` is the nearest folder's label that may be a person's."""
        folder, below = Folder(path, readings), defaultdict(list)
        files: list[Reading] = []
        for reading in readings:
            if len(reading.path) > len(path) + 1:
                below[reading.path[len(path)]].append(reading)
                continue
            stem = stem_of(reading)
            own = owner is not None and repeats(stem, owner)
            folder.repeated |= own
            nameless = own or reading.stray or not self._may_name(stem, not path, is_file=True)
            (folder.unnamed if nameless else files).append(reading)
        folder.named = by_name(files, self.calibration, self.is_enrolled)
        subfolders = []
        for label, inside in below.items():
            if self._may_name(label, not path, is_file=False) and not (
                owner and repeats(label, owner)
            ):
                subfolders.append(self._open((*path, label), inside, label))
            else:
                inner = self._open((*path, label), inside, owner)
                folder.repeated |= inner.repeated
                _absorb(folder, inner)
        beside_group = any(candidate.grouped for candidate in folder.named)
        roles = roles_of(subfolders, beside_group, self.calibration, self.is_enrolled)
        for role, each in zip(roles, subfolders, strict=True):
            if role is Role.GROUP:
                _absorb(folder, each)
            else:
                doubt = self._doubt_as_person(each) if role else _either_way(each)
                folder.named.append(
                    Candidate(each.label, each.readings, path, is_folder=True, doubt=doubt)
                )
        return folder

    def _doubt_as_person(self, folder: Folder) -> Ambiguous | None:
        """One odd photo is for the enroller to reject. A folder with no majority is no person's."""
        faces, kind = faces_in(folder.readings), kind_of(folder.label)
        vouched = len(faces) == 2 or (folder.repeated and kind is Kind.FULL_NAME)
        if vouched and kind > Kind.CODE and not has_collective_word(folder.label):
            return None
        if count_faces(faces, self.calibration) is not Faces.SEVERAL:
            return None
        return Ambiguous(f"{_shown(folder)} holds photos of several people", _NAME_THEM)


def _absorb(folder: Folder, inner: Folder) -> None:
    grouped = kind_of(inner.label) is Kind.GROUP
    folder.named += [replace(c, grouped=c.grouped or grouped) for c in inner.named]
    folder.unnamed += inner.unnamed


def _shown(folder: Folder) -> str:
    return "/".join(folder.path) + "/"


def _either_way(folder: Folder) -> Ambiguous:
    labels = ", ".join(repr(member[0].label) for member in folder.members[:3])
    return Ambiguous(
        f"{_shown(folder)} may be one person or a group that holds {labels}",
        "import a group's folder on its own, or enrol a person's by name or with --force",
    )
