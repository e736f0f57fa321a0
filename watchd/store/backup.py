"""Copies of the store, made and put back while the daemon runs."""

import os
import secrets
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from watchd.errors import WatchdError

from . import history
from .database import FILE_NAME, Store, check_version
from .erasure import erase, forgotten_ids, scrub

__all__ = ["back_up", "restore"]


def back_up(store: Store, target: Path) -> None:
    """Write one complete file, or none. An existing file is never overwritten."""
    if target.exists():
        raise WatchdError(f"{target} exists already: choose another name")
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".watchd-") as draft:
        store.rows("VACUUM INTO ?", draft.name)
        os.fsync(draft.fileno())
        os.replace(draft.name, target)
        Path(draft.name).touch()  # for the temporary file to remove


def _prepare(source: Path, draft: Path, forgotten: set[str]) -> Store:
    """A checked, migrated copy of the backup, under a new id and without the forgotten."""
    if not source.is_file():
        raise WatchdError(f"{source}: no such file")
    check_version(source)
    with (
        closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)) as backup,
        closing(sqlite3.connect(draft)) as copy,
    ):
        backup.backup(copy)
        if copy.execute("PRAGMA user_version").fetchone() == (0,):
            raise WatchdError(f"{source} is not a watchd backup")
        if copy.execute("PRAGMA integrity_check").fetchone() != ("ok",):
            raise WatchdError(f"the backup {source} is damaged")
        copy.execute("PRAGMA journal_mode = WAL")
    restored = Store(draft)
    extent = history.extent(restored)
    restored.rows("INSERT INTO ancestors VALUES (?, ?)", extent.store, extent.last)
    restored.rows(
        "UPDATE meta SET id = ?,"
        " since = coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'events'), 0)",
        secrets.token_hex(16),
    )
    erase(restored, forgotten)
    restored.rows("VACUUM")
    return restored


def restore(folder: Path, source: Path) -> None:
    """Replace the store in a state folder, in one transaction, with a backup."""
    with (
        tempfile.TemporaryDirectory(dir=folder, prefix="restoring-") as scratch,
        _prepare(source, Path(scratch, FILE_NAME), forgotten_ids(folder)) as restored,
        Store.open(folder) as store,
    ):
        restored.sql.backup(store.sql)
        erase(store, forgotten_ids(folder))  # in case someone was forgotten meanwhile
        scrub(store)
