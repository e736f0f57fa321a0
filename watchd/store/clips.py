"""Clips: files beside the store, each listed in it. A file that isn't listed is rubbish."""

import secrets
from pathlib import Path

from watchd import paths

from .database import Store

__all__ = ["OF_VISIT", "add", "covering", "drop_oldest", "sweep"]

_FOLDER = "clips"
# The name of the clip that shows most of a row of `visits`. No clip outlasts the ten minutes.
OF_VISIT = """(
    SELECT name FROM (
        SELECT name, min(clips.ended, coalesce(visits.ended, 9e9))
            - max(clips.started, visits.started) AS shared
        FROM clips WHERE clips.camera = visits.camera AND clips.ended >= visits.started
        AND clips.started BETWEEN visits.started - 600 AND coalesce(visits.ended, visits.started)
    ) ORDER BY shared DESC LIMIT 1
)"""


def add(store: Store, camera: str, started: float, ended: float, video: bytes) -> None:
    """Unless it may show someone who has just been forgotten."""
    with store.transaction():
        if store.value(
            "SELECT 1 FROM visits WHERE erased AND camera = ? AND started <= ?"
            " AND coalesce(ended, 9e9) >= ?",
            camera,
            ended,
            started,
        ):
            return
        name = f"{secrets.token_hex(12)}.mp4"
        paths.write_private(paths.make_private_folder(store.folder / _FOLDER) / name, video)
        store.rows(
            "INSERT INTO clips VALUES (?, ?, ?, ?, ?, 0)", name, camera, started, ended, len(video)
        )


def covering(store: Store, visit: str) -> Path | None:
    name = store.value(f"SELECT {OF_VISIT} FROM visits WHERE id = ?", visit)
    path = store.folder / _FOLDER / Path(name or "").name
    return path if path.is_file() else None


def drop_oldest(store: Store, before: float, most: int) -> int:
    rows = store.rows(
        "DELETE FROM clips WHERE name IN"
        " (SELECT name FROM clips WHERE started < ? ORDER BY started LIMIT ?) RETURNING name",
        before,
        most,
    )
    for (name,) in rows:
        (store.folder / _FOLDER / Path(name).name).unlink(missing_ok=True)
    return len(rows)


def sweep(store: Store) -> None:
    """Make the folder and the list agree, after an erasure, a restore or a crash."""
    with store.transaction():
        listed = {name for (name,) in store.rows("SELECT name FROM clips")}
        present = {path.name: path for path in store.folder.glob(f"{_FOLDER}/*")}
        for name in present.keys() - listed:
            present[name].unlink()
        for name in listed - present.keys():
            store.rows("DELETE FROM clips WHERE name = ?", name)
