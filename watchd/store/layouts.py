"""Zones and directions that were drawn in the console."""

from pydantic import ValidationError

from watchd.config import Layout
from watchd.errors import Damaged

from .database import Store

__all__ = ["drawn", "save"]


def drawn(store: Store) -> dict[str, Layout]:
    rows = store.rows("SELECT camera, layout FROM layouts")
    try:
        return {camera: Layout.model_validate_json(layout) for camera, layout in rows}
    except ValidationError:
        raise Damaged("the store's drawn zones are damaged: run `watchd restore BACKUP`") from None


def save(store: Store, camera: str, layout: Layout) -> None:
    store.rows("REPLACE INTO layouts VALUES (?, ?)", camera, layout.model_dump_json())
