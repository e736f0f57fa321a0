"""Copies of the store, made and put back while the daemon runs."""

import os
import secrets
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from watchd import paths
from watchd.errors import Damaged, WatchdError

from . import copies, forgotten, history, visits
from .database import FAILURES, FILE_NAME, Store, check_version, code_of, is_damage
from .forgetting import Search, erase_all, scrub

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


def _copy(source: Path, draft: Path) -> None:
    if not source.is_file():
        raise WatchdError(f"{source}: no such file")
    draft.touch(0o600)
    try:
        if not check_version(source):
            raise Damaged
        with (
            closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)) as backup,
            closing(sqlite3.connect(draft)) as copy,
        ):
            backup.backup(copy)
            if copy.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise Damaged
            copy.execute("PRAGMA journal_mode = WAL")
    except FAILURES as error:
        if not is_damage(error):
            raise
        raise WatchdError(f"{source} is damaged, or not a watchd backup: try another") from None


def _prepare(draft: Path, erased: set[str], search: Search) -> None:
    """Migrate the copy, and leave it under a new id, with no visit open and nobody forgotten."""
    with Store(draft) as restored:
        with restored.transaction():
            extent = history.extent(restored)
            restored.rows("INSERT INTO ancestors VALUES (?, ?)", extent.store, extent.last)
            for ending in visits.endings(restored):
                visits.record(restored, ending)
            since = history.extent(restored).last
            restored.rows("UPDATE meta SET id = ?, since = ?", secrets.token_hex(16), since)
        erase_all(restored, erased, search)
        restored.rows("VACUUM")


def _is_whole(folder: Path) -> bool:
    """In doubt it isn't, since a store that is set aside is not lost."""
    try:
        with Store.open(folder) as store:
            store.rows("UPDATE meta SET gallery = gallery")
            return bool(store.value("PRAGMA integrity_check(1)") == "ok")
    except FAILURES as error:
        if code_of(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL):
            raise
        return False


def restore(folder: Path, source: Path, search: Search) -> Path | None:
    """Replace the store with a backup, in one step. Gives where a damaged store was set aside."""
    with (
        copies.exclusive(folder),
        tempfile.TemporaryDirectory(dir=folder, prefix=copies.DRAFT) as scratch,
    ):
        paths.match_owner(Path(scratch))  # the daemon clears it away if this is interrupted
        _copy(source, draft := Path(scratch, FILE_NAME))
        _prepare(draft, forgotten.ids(folder), search)
        aside = None if _is_whole(folder) else copies.swap_in(folder, draft)
        with Store.open(folder) as store:
            if aside is None:
                with Store(draft) as restored:
                    restored.sql.backup(store.sql)
            scrub(store)
        return aside
