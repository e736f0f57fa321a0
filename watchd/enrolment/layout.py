"""Works out who is who in a tree of files, from their names and their faces. Pure.

Every folder is either one person's, with all that is under it, or a group of people. Faces settle
that where they can. Otherwise it goes to whichever looks more like a person's name, the folder's
label or those inside it, and then to what the folders beside it are.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from statistics import median_low
from typing import NamedTuple

from watchd.recognition.agreement import Faces, count_faces
from watchd.recognition.background import Calibration

from .candidates import Ambiguous, Candidate, by_name, compare, joined, stem_of
from .labels import Kind, has_group_word, kind_of, repeats, words
from .readings import Reading, faces_in

__all__ = ["Layout", "find_people"]

_DEEPEST = 64  # folders; only a made-up zip goes further
_NAME_THEM = "give each person a folder or a file with their name, or enrol one person by name"


class Layout(NamedTuple):
    people: dict[str, list[Reading]]
    strays: list[Reading]  # nobody's, and without a face


class _Role(Enum):
    PERSON = auto()
    GROUP = auto()


@dataclass
class _Folder:
    """What is in a folder, with the subfolders that name nobody opened into it."""

    path: tuple[str, ...]
    readings: list[Reading]
    unnamed: list[Reading] = field(default_factory=list)
    named: list[Candidate] = field(default_factory=list)
    deeper: list[Candidate] = field(default_factory=list)  # the people of the groups inside
    repeated: bool = False  # some of its files bear its own name

    @property
    def label(self) -> str:
        return self.path[-1]

    @cached_property
    def evidence(self) -> list[Candidate]:
        """A label with no face under it counts only if it is plainly someone's."""
        return [c for c in self.named if c.has_face or kind_of(c.label) is Kind.FULL_NAME]

    @cached_property
    def inner_kind(self) -> Kind:
        return median_low(kind_of(candidate.label) for candidate in self.evidence)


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
        self._require_names(top)
        groups = joined(top.named)
        vague = all(kind_of(group[0].label) <= Kind.WORD for group in groups)
        if vague and not (self.force or top.deeper) and self._compare(groups) is Faces.ONE:
            raise Ambiguous("the files all seem to show one person, and name nobody", _NAME_THEM)
        people = {}
        for namesakes in joined(top.named + top.deeper):
            self._require_one(namesakes)
            people[namesakes[0].label] = [each for one in namesakes for each in one.readings]
        return Layout(dict(sorted(people.items())), top.unnamed)

    def _compare(self, groups: Sequence[Sequence[Candidate]]) -> Faces:
        return compare(groups, self.calibration)

    def _faces(self, readings: Sequence[Reading]) -> Faces:
        return count_faces(faces_in(readings), self.calibration)

    def _require_names(self, group: _Folder) -> None:
        if nameless := [reading for reading in group.unnamed if reading.samples]:
            more = f" and {len(nameless) - 1} more" if nameless[1:] else ""
            raise Ambiguous(f"nothing says who is in {nameless[0].shown}{more}", _NAME_THEM)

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

    def _open(self, path: tuple[str, ...], readings: list[Reading], owner: str | None) -> _Folder:
        """`owner` is the nearest folder's label that may be a person's."""
        folder, below = _Folder(path, readings), defaultdict(list)
        files: list[Reading] = []
        for reading in readings:
            if len(reading.path) > len(path) + 1:
                below[reading.path[len(path)]].append(reading)
                continue
            stem = stem_of(reading)
            own = owner is not None and repeats(stem, owner)
            folder.repeated |= own
            # Only at the top can `1.jpg` be a person, as the user has pointed straight at it.
            least = Kind.NUMBER if path else Kind.COUNTER
            nameless = own or reading.stray or not stem or kind_of(stem) < least
            (folder.unnamed if nameless else files).append(reading)
        folder.named = by_name(files, self.calibration, self.is_enrolled)
        subfolders = []
        for label, inside in below.items():
            if kind_of(label) <= Kind.GROUP or (owner and repeats(label, owner)):
                self._absorb(folder, self._open((*path, label), inside, owner))
            else:
                subfolders.append(self._open((*path, label), inside, label))
        self._settle(folder, subfolders)
        return folder

    def _absorb(self, folder: _Folder, inner: _Folder) -> None:
        grouped = kind_of(inner.label) is Kind.GROUP
        folder.named += [replace(c, grouped=c.grouped or grouped) for c in inner.named]
        folder.unnamed += inner.unnamed
        folder.deeper += inner.deeper
        folder.repeated |= inner.repeated

    def _settle(self, folder: _Folder, subfolders: list[_Folder]) -> None:
        roles = [self._plain_role(each) for each in subfolders]
        beside = {role for role, each in zip(roles, subfolders, strict=True) if _shows_face(each)}
        if folder.deeper or any(candidate.grouped for candidate in folder.named):
            beside.add(_Role.GROUP)
        beside.discard(None)
        usual = beside.pop() if len(beside) == 1 else None
        for plain, each in zip(roles, subfolders, strict=True):
            role = plain or self._likely_role(each, usual)
            if role is _Role.GROUP:
                folder.deeper += each.named + each.deeper
                folder.unnamed += each.unnamed
            else:
                doubt = self._doubt_as_person(each) if role else _either_way(each)
                folder.named.append(
                    Candidate(each.label, each.readings, folder.path, is_folder=True, doubt=doubt)
                )

    def _plain_role(self, folder: _Folder) -> _Role | None:
        """What a folder is on its own evidence, if that is enough."""
        groups, kind = joined(folder.evidence), kind_of(folder.label)
        if any(reading.samples for reading in folder.unnamed):
            alone = len(groups) < 2 and not folder.deeper
            if alone or self._faces(folder.readings) is Faces.ONE:
                return _Role.PERSON
        if folder.deeper:
            return _Role.GROUP
        if not groups:
            return _Role.PERSON
        faces, inner = self._compare(groups), folder.inner_kind
        if faces is Faces.ONE and (inner < Kind.NAME or self._all_one(groups)):
            return _Role.PERSON
        if has_group_word(folder.label) and (inner is not Kind.WORD or kind <= Kind.WORD):
            return _Role.GROUP
        if any(c.grouped and kind_of(c.label) >= kind for c in folder.evidence):
            return _Role.GROUP
        if faces is Faces.UNKNOWN:
            return _Role.PERSON if inner <= Kind.WORD < kind else None
        if inner >= Kind.NAME:
            return (
                _Role.GROUP if inner >= kind or len(groups) > 2 or faces is Faces.SEVERAL else None
            )
        telling = all(c.is_folder or len(words(c.label)) > 1 for c in folder.evidence)
        if inner >= Kind.NUMBER and kind < Kind.FULL_NAME and (len(groups) > 2 or telling):
            return _Role.GROUP
        return _Role.PERSON if kind is Kind.FULL_NAME else None

    def _all_one(self, groups: list[list[Candidate]]) -> bool:
        return all(self._compare([groups[0], other]) is not Faces.SEVERAL for other in groups[1:])

    def _likely_role(self, folder: _Folder, usual: _Role | None) -> _Role | None:
        """`usual` is what the folders beside it are, if they are all alike."""
        groups, kind, inner = joined(folder.evidence), kind_of(folder.label), folder.inner_kind
        outranked = inner > kind and inner >= Kind.NAME
        if len(groups) > 1:
            if self._compare(groups) is not Faces.UNKNOWN:
                return _Role.GROUP if usual is _Role.GROUP else None
            if outranked or inner is Kind.FULL_NAME:
                return None if usual is _Role.PERSON and kind >= Kind.NAME else _Role.GROUP
            # Lower-case labels in an employee's number are hardly people.
            return _Role.PERSON if inner <= Kind.WORD and kind is Kind.NUMBER else usual
        if usual is _Role.GROUP and kind < Kind.FULL_NAME:
            return _Role.GROUP if outranked else None
        if usual is None and outranked and groups[0][0].is_folder:
            return _Role.GROUP
        return _Role.PERSON

    def _doubt_as_person(self, folder: _Folder) -> Ambiguous | None:
        """One odd photo is for the enroller to reject. A folder with no majority is no person's."""
        if folder.repeated and kind_of(folder.label) is Kind.FULL_NAME:
            return None
        pair = len(faces_in(folder.readings)) == 2 and not has_group_word(folder.label)
        if pair or self._faces(folder.readings) is not Faces.SEVERAL:
            return None
        return Ambiguous(f"{_shown(folder)} holds photos of several people", _NAME_THEM)


def _shows_face(folder: _Folder) -> bool:
    return any(reading.samples for reading in folder.readings)


def _shown(folder: _Folder) -> str:
    return "/".join(folder.path) + "/"


def _either_way(folder: _Folder) -> Ambiguous:
    labels = ", ".join(repr(group[0].label) for group in joined(folder.evidence)[:3])
    return Ambiguous(
        f"{_shown(folder)} may be one person or a group that holds {labels}",
        "import a group's folder on its own, or enrol one person by name",
    )
