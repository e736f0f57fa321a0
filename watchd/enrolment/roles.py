"""Whether a folder is one person's, with all that is under it, or a group of people. Pure.

Faces settle it where they can. Failing that, the names and the folders beside it must point the
same way: `London/Ada King.jpg` and `Mum/Summer Party.jpg` look alike, so neither is guessed.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from statistics import median_low

import numpy as np

from watchd.recognition.agreement import Faces, count_faces, have_twins
from watchd.recognition.background import Calibration
from watchd.text import fold

from .candidates import Candidate, faces_of, joined, stem_of
from .labels import Kind, has_collective_word, is_serial, is_vocabulary, kind_of
from .readings import Reading, faces_in

__all__ = ["Folder", "Role", "roles_of"]


class Role(Enum):
    PERSON = auto()
    GROUP = auto()


@dataclass
class Folder:
    """What is in a folder, with the subfolders that are no person's opened into it."""

    path: tuple[str, ...]
    readings: list[Reading]
    unnamed: list[Reading] = field(default_factory=list)
    named: list[Candidate] = field(default_factory=list)
    repeated: bool = False  # some of its files bear its own name

    @property
    def label(self) -> str:
        return self.path[-1]

    @cached_property
    def members(self) -> list[list[Candidate]]:
        """Its people, were it a group. A label with no face counts only if plainly someone's."""
        return joined(c for c in self.named if c.has_face or c.kind is Kind.FULL_NAME)

    @property
    def keys(self) -> list[str]:
        return [fold(member[0].label) for member in self.members]

    @cached_property
    def inner(self) -> Kind:
        """How much its members' labels look like people's."""
        return median_low([member[0].kind for member in self.members] or [Kind.NOBODY])

    @property
    def in_folders(self) -> bool:
        return all(member[0].is_folder for member in self.members)


def roles_of(
    folders: Sequence[Folder],
    beside_group: bool,
    calibration: Calibration,
    is_enrolled: Callable[[str], bool],
) -> list[Role | None]:
    """For the subfolders of one folder. None is a folder that could be either."""
    labels = Counter(key for folder in folders for key in folder.keys)
    cases = [
        _Case(folder, calibration, is_enrolled, all(labels[key] > 1 for key in folder.keys))
        for folder in folders
    ]
    telling = [case for case in cases if any(each.samples for each in case.folder.readings)]
    beside = {case.plain_role for case in telling} | {Role.GROUP if beside_group else None}
    alone = len(telling) < 2
    guesses = [case.role(beside, alone) for case in telling]
    if Role.GROUP in guesses:
        beside.add(Role.GROUP)
    elif not beside_group and 2 * guesses.count(Role.PERSON) > len(guesses):
        beside.add(Role.PERSON)
    return [case.role(beside, alone) for case in cases]


@dataclass
class _Case:
    folder: Folder
    calibration: Calibration
    is_enrolled: Callable[[str], bool]
    stock: bool  # the folders beside it use the same labels, as with `one.jpg` and `two.jpg`

    @cached_property
    def votes(self) -> np.ndarray:
        """A face for each member, and for each photo that names nobody."""
        return np.array([*faces_of(self.folder.members), *faces_in(self.folder.unnamed)])

    @cached_property
    def faces(self) -> Faces:
        return count_faces(self.votes, self.calibration)

    @cached_property
    def plain_role(self) -> Role | None:
        """What it is on its own evidence, if that is enough."""
        folder, count = self.folder, len(self.folder.members)
        if not count or self.faces is Faces.ONE:
            return Role.PERSON
        # Such labels are a person's years or photos, unless they are folders of different faces.
        stock = self.stock and folder.inner <= Kind.WORD
        coded = (stock or folder.inner <= Kind.CODE) and not is_vocabulary(folder.label)
        if coded and (self.faces is Faces.UNKNOWN or not folder.in_folders):
            return Role.PERSON
        loose, full = any(each.samples for each in folder.unnamed), folder.inner is Kind.FULL_NAME
        crowded = count > 1 and (full or self.faces is Faces.SEVERAL)
        if (loose or self.is_enrolled(folder.label)) and not crowded:
            return None if is_vocabulary(folder.label) and (loose or full) else Role.PERSON
        known = full and all(self.is_enrolled(member[0].label) for member in folder.members)
        if known or is_vocabulary(folder.label):
            return Role.GROUP
        # Two faces may be a person and one wrong photo.
        return Role.GROUP if count > 2 and self._all_differ else None

    @cached_property
    def _all_differ(self) -> bool:
        votes = self.votes
        return self.faces is Faces.SEVERAL and not have_twins(votes, votes, self.calibration)

    def role(self, beside: set[Role | None], alone: bool) -> Role | None:
        if self.plain_role:
            return self.plain_role
        persons, groups = Role.PERSON in beside, Role.GROUP in beside
        if not persons and self._seems_a_group(groups, alone):
            return Role.GROUP
        folder = self.folder
        if self.faces is Faces.SEVERAL or is_vocabulary(folder.label):
            return None
        if len(folder.members) > 1:
            return Role.PERSON if persons and not groups and folder.inner < Kind.FULL_NAME else None
        # One face under two labels. The folder's stands, unless the other is as likely a name.
        if persons != groups:
            return Role.PERSON if persons else None
        return None if self._has_rival else Role.PERSON

    @property
    def _has_rival(self) -> bool:
        folder, full = self.folder, self.folder.inner is Kind.FULL_NAME
        if self._grouped or folder.in_folders:
            return self._grouped or full or self._outranked
        # A file such as `Jane_Smith_0001.jpg` has kept the name that some collection gave it.
        typed = not all(is_serial(stem_of(file)) for file in folder.members[0][0].readings)
        return typed and self._outranked and (full or kind_of(folder.label) <= Kind.CODE)

    @property
    def _grouped(self) -> bool:
        return any(member[0].grouped for member in self.folder.members)

    @property
    def _outranked(self) -> bool:
        return self.folder.inner >= Kind.NAME and self.folder.inner > kind_of(self.folder.label)

    def _seems_a_group(self, beside_groups: bool, alone: bool) -> bool:
        folder, count = self.folder, len(self.folder.members)
        if count < 2:
            hinted = (self._grouped and alone) or (
                beside_groups and (self._grouped or folder.in_folders)
            )
            return self._outranked and hinted
        full = folder.inner is Kind.FULL_NAME
        telling = full or count > 2 or any(member[0].is_folder for member in folder.members)
        by_names = (self._outranked and telling) or (full and has_collective_word(folder.label))
        if self.faces is Faces.SEVERAL:
            hinted = by_names or self._grouped or folder.in_folders or beside_groups
            return self._all_differ and hinted
        if self._grouped:
            return alone or folder.inner >= Kind.NAME
        return by_names and (alone or beside_groups)
