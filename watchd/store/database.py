"""Opening the store, and transactions on it. Any number of processes may hold it open."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from watchd import paths
from watchd.errors import WatchdError

from .schema import APPLICATION_ID, MIGRATIONS

__all__ = ["FILE_NAME", "Store", "check_version", "explain", "is_damage"]

FILE_NAME = "watchd.db"
_CORRUPT, _NOT_A_DATABASE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
_REMEDY = "run `watchd restore BACKUP`, or move it away to start afresh"


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (_CORRUPT, _NOT_A_DATABASE)


def explain(error: Exception) -> str:
    """An error of SQLite's, as one line."""
    if is_damage(error):
        return f"the store is damaged ({error}): {_REMEDY}"
    return f"the store can't be used: {error}"


def check_version(path: Path) -> None:
    """Refuse a file that isn't a store, or that a later release wrote, without changing it."""
    # With no log beside it the file is complete, and opening it as immutable creates nothing.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as peek:
            application, version, tables = peek.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master)"
                " FROM pragma_application_id, pragma_user_version"
            ).fetchone()
    except sqlite3.Error as error:
        raise WatchdError(f"can't open the store {path}: {error}") from None
    if version > len(MIGRATIONS):
        raise WatchdError(
            f"{path} is from a newer watchd (format {version}; this one reads up to"
            f" {len(MIGRATIONS)}): upgrade watchd"
        )
    if tables and application != APPLICATION_ID:
        raise WatchdError(f"{path} is not a watchd store")


class Store:
    """One connection, for one thread at a time."""

    def __init__(self, path: Path, patience: float = 120) -> None:
        """A write waits `patience` seconds for another process's."""
        self.folder, self.path = path.parent, path
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            paths.match_owner(path)
        check_version(path)
        self.sql = sqlite3.connect(path, timeout=120, isolation_level=None, check_same_thread=False)
        self.sql.executescript(
            """
            PRAGMA foreign_keys = ON;
            PRAGMA secure_delete = ON;
            PRAGMA synchronous = FULL;
            PRAGMA journal_size_limit = 4000000;
            """
        )
        self.migrate()
        self.sql.execute(f"PRAGMA busy_timeout = {int(patience * 1000)}")

    @classmethod
    def open(cls, folder: Path | None = None, patience: float = 120) -> Self:
        """The store in a state folder, made if there is none."""
        return cls(paths.make_private_folder(folder or paths.state_dir()) / FILE_NAME, patience)

    def migrate(self) -> None:
        if self.value("PRAGMA user_version") == len(MIGRATIONS):
            return
        with paths.locked(self.folder):  # SQLite doesn't wait when two switch to WAL at once
            self.sql.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
            for version in range(self.value("PRAGMA user_version"), len(MIGRATIONS)):
                self.sql.executescript(
                    f"BEGIN IMMEDIATE; {MIGRATIONS[version]};"
                    f" PRAGMA application_id = {APPLICATION_ID};"
                    f" PRAGMA user_version = {version + 1}; COMMIT"
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.sql.close()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing, with one view of the store throughout. Joins one already open."""
        if self.sql.in_transaction:
            yield
            return
        self.sql.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        with self.sql:
            yield

    def value(self, query: str, *arguments: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(query, *arguments)
        return rows[0][0] if rows else None

    def rows(self, query: str, *arguments: Any) -> Sequence[Any]:
        return self.sql.execute(query, arguments).fetchall()

    def changes(self, query: str, *arguments: Any) -> int:
        """How many rows a statement changed. SQLite has no RETURNING before 3.35."""
        return self.sql.execute(query, arguments).rowcount
