"""Clips: files beside the store, each listed in it. A file that isn't listed is rubbish."""

import secrets
from pathlib import Path

from watchd import paths

from . import spans, timebase
from .database import Store

__all__ = ["OF_VISIT", "add", "covering", "drop_oldest", "sweep"]

_FOLDER = "clips"
# The name of the clip that shows most of a row of `visits`. All is compared in steady time.
_FROM, _TO = "visits.started - visits.skew", "visits.ended - visits.skew"
OF_VISIT = f"""(
    SELECT name FROM (
        SELECT name, min(clips.ended - clips.skew, coalesce({_TO}, 1e99))
            - max(clips.started - clips.skew, {_FROM}) AS shared
        FROM clips WHERE clips.camera = visits.camera AND clips.ended - clips.skew >= {_FROM}
        AND clips.started - clips.skew
            BETWEEN {_FROM} - (SELECT max(ended - started) FROM clips) AND coalesce({_TO}, {_FROM})
    ) ORDER BY shared DESC LIMIT 1
)"""


def add(store: Store, camera: str, started: float, ended: float, video: bytes) -> None:
    """Unless it may show someone who has just been forgotten, or has been sent twice."""
    with store.transaction():
        skew = timebase.sync(store).skew
        if spans.near_erased(
            store, spans.Span(camera, started - skew, ended - skew)
        ) or store.value(
            "SELECT 1 FROM clips WHERE camera = ? AND started - skew BETWEEN ?2 - 1 AND ?2 + 1"
            " AND bytes = ?",
            camera,
            started - skew,
            len(video),
        ):
            return
        name = f"{secrets.token_hex(12)}.mp4"
        paths.write_private(paths.make_private_folder(store.folder / _FOLDER) / name, video)
        row = name, camera, started, ended, len(video), skew
        store.rows("INSERT INTO clips VALUES (?, ?, ?, ?, ?, ?)", *row)


def covering(store: Store, visit: str) -> Path | None:
    name = store.value(f"SELECT {OF_VISIT} FROM visits WHERE id = ?", visit)
    path = store.folder / _FOLDER / Path(name or "").name
    return path if path.is_file() else None


def drop_oldest(store: Store, age: float | None, most: int) -> int:
    """Of those older than `age` seconds, or of all."""
    old = "1" if age is None else timebase.older_than(store, age, "started")
    rows = store.rows(f"SELECT name FROM clips WHERE {old} ORDER BY started - skew LIMIT ?", most)
    for (name,) in rows:
        store.rows("DELETE FROM clips WHERE name = ?", name)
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
