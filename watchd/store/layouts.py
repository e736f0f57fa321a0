"""Zones and directions that were drawn in the console."""

from watchd.config import Layout

from .database import Store

__all__ = ["drawn", "save"]


def drawn(store: Store) -> dict[str, Layout]:
    rows = store.rows("SELECT camera, layout FROM layouts")
    return {camera: Layout.model_validate_json(layout) for camera, layout in rows}


def save(store: Store, camera: str, layout: Layout) -> None:
    store.rows("REPLACE INTO layouts VALUES (?, ?)", camera, layout.model_dump_json())
