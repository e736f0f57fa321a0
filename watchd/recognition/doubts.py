"""Checks with SFace the photos that were enrolled without it. Nothing is ever removed here."""

import sqlite3
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from watchd.store import people
from watchd.store.database import FAILURES, Store

from .agreement import Faces, count_faces, odd_ones
from .gallery import Gallery
from .roster import Roster

__all__ = ["Doubt", "Review", "Reviewer", "review"]

_NUMBERS_SHOWN = 10


class Doubt(NamedTuple):
    photo: int
    person_id: str
    resembles: str | None  # someone else's id; None if it is only unlike the person's other photos


class Review(NamedTuple):
    doubts: list[Doubt]

    @property
    def summary(self) -> str | None:
        """The cause and the remedy. It holds no name, so it may go into status and logs."""
        if not (count := len(self.doubts)):
            return None
        numbers = ", ".join(str(doubt.photo) for doubt in self.doubts[:_NUMBERS_SHOWN])
        numbers += ", ..." if count > _NUMBERS_SHOWN else ""
        return (
            f"{count} enrolled photo{'' if count == 1 else 's'} may show the wrong person"
            f" (number {numbers}): see `watchd people`, then remove or confirm each"
        )


def review(store: Store, roster: Roster) -> Review:
    """The photos in doubt, by a roster that is complete. Only SFace doubts any.

    Those that pass are marked in the store, and aren't looked at again.
    """
    if roster.describer.name != "sface" or not people.has_unchecked(store):
        return Review([])
    checks = {photo: by for photo, by in people.checks(store).items() if roster.has(photo)}
    albums = defaultdict(list)
    for photo, checked_by in checks.items():
        if checked_by != people.FORCED:  # it was enrolled in spite of the others, so is no evidence
            albums[roster.owner(photo)].append(photo)
    unchecked = sorted(photo for photo, by in checks.items() if by in people.UNCHECKED)
    pending = set(unchecked)

    def unlike(album: list[int]) -> set[int]:
        return _unlike(roster, [p for p in album if p in pending], sorted(set(album) - pending))

    # An odd photo is left out of its person's template, or the true owner's would resemble that.
    odd = {photo for album in albums.values() for photo in unlike(album)}
    sound = [photo for album in albums.values() for photo in album if photo not in odd]
    owners = [roster.owner(photo) for photo in sound]
    gallery = Gallery(owners, roster.vectors(sound), roster.describer.calibration, roster.rate)
    others = gallery.look_alikes(roster.vectors(unchecked), [roster.owner(p) for p in unchecked])
    resembles = {photo: other for photo, other in zip(unchecked, others, strict=True) if other}
    for owner in {roster.owner(photo) for photo in odd & resembles.keys()}:
        odd.difference_update(albums[owner])  # what is left of a tie may now agree
        odd |= unlike([photo for photo in albums[owner] if photo not in resembles])
    doubted = odd | resembles.keys()
    with suppress(sqlite3.OperationalError):  # busy or full; they are checked again next time
        people.mark_passed(store, pending - doubted)
    return Review([Doubt(p, roster.owner(p), resembles.get(p)) for p in sorted(doubted)])


def _unlike(roster: Roster, unchecked: list[int], trusted: list[int]) -> set[int]:
    """Those of one person's unchecked photos that disagree. With no majority, that is all."""
    if not unchecked or len(unchecked) + len(trusted) == 1:
        return set()
    vectors, calibration = roster.vectors(unchecked), roster.describer.calibration
    if not trusted and count_faces(vectors, calibration) is Faces.SEVERAL:
        return set(unchecked)
    odd = odd_ones(vectors, roster.vectors(trusted), calibration)
    return {photo for photo, is_odd in zip(unchecked, odd, strict=True) if is_odd}


class Reviewer:
    """For the daemon, on a thread: a large gallery takes longer than the recogniser may pause."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self._thread: threading.Thread | None = None
        self._reviewed: object = None
        self.summary: str | None = None

    def follow(self, roster: Roster) -> None:
        """Start a review if the roster is complete, and has changed since the last."""
        busy = self._thread and self._thread.is_alive()
        if not (busy or roster.missing) and self._reviewed is not roster.gallery:
            self._reviewed = roster.gallery
            self._thread = threading.Thread(target=self._review, args=[roster], daemon=True)
            self._thread.start()

    def _review(self, in_use: Roster) -> None:
        with suppress(*FAILURES), Store.open(self._state) as store:  # status reports those
            roster = Roster(store, in_use.describer, in_use.rate)
            if people.has_unchecked(store):
                roster.refresh()
            self.summary = review(store, roster).summary
