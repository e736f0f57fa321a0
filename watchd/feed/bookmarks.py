"""How far each integration has got. Kept beside the store, so that a restore doesn't move them."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field

from watchd import paths, state_files
from watchd.config import Config
from watchd.text import slug

__all__ = ["Bookmark", "Lineage", "drop_unused"]

# The stores that a log's events came from, oldest first, each with its last seq in this log.
Lineage = Sequence[tuple[str, int]]

_FOLDER, _MAIN, _SPARE = "bookmarks", ".json", ".spare"
_REMEDY = "restart watchd, which makes it again and says in its status if events were missed"


class Bookmark(BaseModel):
    store: str
    seq: int  # every event up to here is handled
    # A restore renames the store, so each event counts under the store that first held it.
    places: dict[str, int] = {}
    closed: list[str] = []  # visits whose end went out as a restore wrote it
    cooling: dict[str, float] = {}  # when each kind of event was last sent, by the wall clock
    clock: tuple[str, float] = ("", 0)  # the boot, and its date by that same clock
    token: str = Field(default_factory=lambda: secrets.token_hex(8))  # unique to an installation

    @staticmethod
    def path(state: Path, name: str, spare: bool = False) -> Path:
        return state / _FOLDER / f"{slug(name)}{_SPARE if spare else _MAIN}"

    @classmethod
    def load(cls, state: Path, name: str, spare: bool = False) -> "Bookmark | None":
        return state_files.load(cls.path(state, name, spare), cls, _REMEDY)

    def save(self, state: Path, name: str, spare: bool = False) -> None:
        path = self.path(state, name, spare)
        paths.make_private_folder(path.parent)
        paths.write_private(path, self.model_dump_json().encode())

    def follow(self, lineage: Lineage, since: int) -> None:
        """Find the place in a log that may have been replaced. A stranger's past isn't news."""
        places = self.places = self.places or {self.store: self.seq}
        *ancestors, (store, last) = lineage
        start, ours = 0, False
        for origin, end in ancestors:
            if ours := ours or origin in places:
                places.setdefault(origin, start)
            start = end
        if not ancestors:  # new, or restored in format 1, which kept no ancestry
            places.setdefault(store, min(self.seq, since))
        else:
            # Past the backup's end, the visits that it cut off have had their true endings.
            behind = ours and places[ancestors[-1][0]] <= start
            places.setdefault(store, start if behind else since)
        places[store] = min(places[store], last)  # an older copy of the file keeps its id
        self.store = store
        self.advance(lineage, 0)

    def has_handled(self, lineage: Lineage, seq: int) -> bool:
        origin, end = next(part for part in lineage if seq <= part[1])
        return seq <= self.places.get(origin, end)

    def advance(self, lineage: Lineage, seq: int) -> None:
        """Count every event up to `seq` as handled."""
        self.seq = 0
        for origin, end in lineage:
            if origin in self.places:
                self.places[origin] = max(self.places[origin], self.seq, min(seq, end))
            self.seq = min(self.places.get(origin, end), end)
            if self.seq < end:
                return


def drop_unused(state: Path, config: Config) -> None:
    """An outlet that is removed and added again starts with the next event.

    MQTT's list of retained topics stays, since the broker still holds them.
    """
    used = {slug(name) for name in config.outlets}
    for path in list(state.glob(f"{_FOLDER}/*")):
        if path.suffix in (_MAIN, _SPARE) and path.stem not in used:
            with suppress(OSError):  # the outlet reports a bad file, should it come back
                path.unlink()
