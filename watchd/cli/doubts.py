"""Tells the user of enrolled photos that may show the wrong person."""

from pathlib import Path
from typing import TYPE_CHECKING

from watchd.errors import WatchdError
from watchd.store import people
from watchd.store.database import Store

from .common import complain

if TYPE_CHECKING:
    from watchd.recognition.roster import Roster

__all__ = ["Doubts"]


def _sface_roster(store: Store, config_file: Path | None) -> "Roster | None":
    """If SFace is wanted and here, and there are photos that it hasn't passed."""
    if not people.has_unchecked(store):
        return None
    from watchd.config import load_config
    from watchd.recognition.describer import sface_describer
    from watchd.recognition.roster import Roster

    try:
        settings = load_config(config_file).recognition
    except WatchdError as error:
        complain(f"the photos weren't checked: {error}")
        return None
    if settings.describer != "sface":
        return None
    try:
        roster = Roster(store, sface_describer(fetch=False), settings.wrong_name_rate)
    except WatchdError:
        return None
    roster.complete()
    return roster


class Doubts:
    """The photos that SFace finds fault with, in words."""

    def __init__(self, store: Store, config_file: Path | None) -> None:
        self.causes: dict[int, str] = {}
        self.photos: dict[str, list[int]] = {}  # by the person's name
        if (roster := _sface_roster(store, config_file)) is None:
            return
        from watchd.recognition.doubts import review

        for photo, owner, other in review(store, roster).doubts:
            self.photos.setdefault(people.name_of(store, owner), []).append(photo)
            self.causes[photo] = (
                f"it looks like {people.name_of(store, other)}"
                if other
                else "it doesn't look like the same person as their other photos"
            )

    def warn(self, only: str | None = None) -> None:
        names = [name for name in self.photos if only in (None, name)]
        for name in names:
            for photo in self.photos[name]:
                complain(f"check photo {photo} of {name}: {self.causes[photo]}")
        if names:
            complain(
                "Remove a wrong photo with `watchd remove-photo NAME N`, join two names with"
                " `watchd merge`, or keep a right photo with `watchd people NAME --confirm N`."
            )
