"""How far each integration has got. Kept beside the store, so that a restore doesn't move them."""

from pathlib import Path

from pydantic import BaseModel

from watchd import paths
from watchd.text import slug

__all__ = ["Bookmark"]


class Bookmark(BaseModel):
    store: str
    seq: int
    cooling: dict[str, float] = {}  # when each kind of event was last sent

    @staticmethod
    def path(state: Path, name: str) -> Path:
        return state / "bookmarks" / f"{slug(name)}.json"

    @classmethod
    def load(cls, state: Path, name: str) -> "Bookmark | None":
        path = cls.path(state, name)
        return cls.model_validate_json(path.read_bytes()) if path.exists() else None

    def save(self, state: Path, name: str) -> None:
        path = self.path(state, name)
        paths.make_private_folder(path.parent)
        paths.write_private(path, self.model_dump_json().encode())
