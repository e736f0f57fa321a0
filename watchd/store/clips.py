"""Clips: files beside the store, each listed in it. A file that isn't listed is rubbish."""

import secrets
from pathlib import Path

from watchd import paths

from . import spans, timebase
from .database import Store
from .spans import Span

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


def _is_wanted(store: Store, span: Span, size: int) -> bool:
    """Not if it may show someone who has just been forgotten, or has been sent before."""
    return not spans.near_erased(store, span) and not store.value(
        "SELECT 1 FROM clips WHERE camera = ?1 AND started - skew BETWEEN ?2 - 1 AND ?2 + 1"
        " AND bytes = ?3",
        span.camera,
        span.start,
        size,
    )


def add(store: Store, camera: str, started: float, ended: float, video: bytes) -> None:
    path = store.folder / _FOLDER / f"{secrets.token_hex(12)}.mp4"
    try:
        with store.transaction():
            skew = timebase.sync(store).skew
            if _is_wanted(store, Span(camera, started - skew, ended - skew), len(video)):
                row = path.name, camera, started, ended, len(video), skew
                store.rows("INSERT INTO clips VALUES (?, ?, ?, ?, ?, ?)", *row)
                paths.make_private_folder(path.parent)
                paths.write_private(path, video)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def covering(store: Store, visit: str) -> Path | None:
    name = store.value(f"SELECT {OF_VISIT} FROM visits WHERE id = ?", visit)
    path = store.folder / _FOLDER / Path(name or "").name
    return path if path.is_file() else None


def drop_oldest(store: Store, before: float, most: int) -> int:
    """`before` is in steady time."""
    query = "SELECT name FROM clips WHERE started - skew < ? ORDER BY started - skew LIMIT ?"
    rows = store.rows(query, before, most)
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
