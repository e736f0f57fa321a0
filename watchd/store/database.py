"""Opening the store, and transactions on it. Any number of processes may hold it open."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from watchd import paths
from watchd.errors import Damaged, WatchdError
from watchd.lock import is_running

from .schema import APPLICATION_ID, MIGRATIONS

__all__ = [
    "FAILURES",
    "FILE_NAME",
    "Store",
    "check_version",
    "code_of",
    "explain",
    "files_of",
    "is_damage",
]

FILE_NAME = "watchd.db"
FAILURES = (sqlite3.DatabaseError, Damaged)  # what any use of an open store may raise
_OLDEST_SQLITE = (3, 34)
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_GARBLED = ("Could not decode", "malformed JSON", "unsupported file format")  # with no such code
_MOST_FORMATS = 1000  # a higher number is damage, and no later release
_REMEDY = "run `watchd restore BACKUP`, or move it away to start afresh"


def code_of(error: Exception) -> int:
    """SQLite's primary result code, or 0."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_damage(error: Exception) -> bool:
    return (
        isinstance(error, Damaged) or str(error).startswith(_GARBLED) or code_of(error) in _DAMAGE
    )


def explain(error: Exception) -> str:
    """One of the `FAILURES`, as one line."""
    if isinstance(error, Damaged):
        return str(error)
    if is_damage(error):
        return f"the store is damaged: {_REMEDY}"  # SQLite's own words may quote a name
    return f"the store can't be used ({error}): run `watchd doctor`"


def files_of(path: Path) -> list[Path]:
    """A database, its log and the log's index."""
    return [path, Path(f"{path}-wal"), Path(f"{path}-shm")]


def check_version(path: Path) -> int:
    """Refuse a file that isn't a store, or that a later release wrote, without changing it."""
    if not path.stat().st_size:  # SQLite would take it for a new one
        raise Damaged(f"the store {path} is damaged (it is empty): {_REMEDY}")
    # With no log beside it the file is complete, and opening it as immutable creates nothing.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as peek:
            application, version, tables = peek.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master)"
                " FROM pragma_application_id, pragma_user_version"
            ).fetchone()
    except (sqlite3.Error, UnicodeError) as error:  # SQLite's message may quote damaged text
        if isinstance(error, UnicodeError) or is_damage(error):
            raise Damaged(f"the store {path} is damaged: {_REMEDY}") from None
        raise WatchdError(f"can't open the store {path}: {error}") from None
    if (tables or version) and not (application == APPLICATION_ID and 0 < version < _MOST_FORMATS):
        raise Damaged(f"{path} is damaged, or not a watchd store: {_REMEDY}")
    if version > len(MIGRATIONS):
        raise WatchdError(
            f"{path} is from a newer watchd (format {version}; this one reads up to"
            f" {len(MIGRATIONS)}): upgrade watchd"
        )
    return int(version)


def _create(path: Path) -> None:
    """In one step, so that an empty file can only mean damage."""
    with paths.locked(path.parent):
        if path.exists():
            return
        draft = path.with_name(f".draft-{path.name}")
        for stale in (*files_of(draft), *files_of(path)):
            stale.unlink(missing_ok=True)
        draft.touch(0o600)
        with closing(sqlite3.connect(draft)) as new:
            new.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        paths.match_owner(draft)
        draft.rename(path)


def _migrate(sql: sqlite3.Connection, folder: Path) -> None:
    with paths.locked(folder):
        (current,) = sql.execute("PRAGMA user_version").fetchone()
        if 0 < current < len(MIGRATIONS) and is_running(folder):
            raise WatchdError("an older watchd is using the store: restart it, and try again")
        sql.executescript("PRAGMA journal_mode = WAL")  # a backup isn't in that mode
        for version in range(current, len(MIGRATIONS)):
            sql.executescript(
                f"BEGIN IMMEDIATE; {MIGRATIONS[version]};"
                f" PRAGMA application_id = {APPLICATION_ID};"
                f" PRAGMA user_version = {version + 1}; COMMIT"
            )


class Store:
    """One connection, for one thread at a time."""

    def __init__(self, path: Path, patience: float = 120) -> None:
        """A write waits `patience` seconds for another process's."""
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise WatchdError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and watchd needs 3.34 or later"
            )
        self.folder, self.path, self._patience = path.parent, path, patience
        self._connect()

    def _connect(self) -> None:
        if not self.path.exists():
            _create(self.path)
        inode, version = self.path.stat().st_ino, check_version(self.path)
        sql = sqlite3.connect(self.path, timeout=120, isolation_level=None, check_same_thread=False)
        try:
            sql.executescript(
                """
                PRAGMA foreign_keys = ON;
                PRAGMA secure_delete = ON;
                PRAGMA synchronous = FULL;
                PRAGMA journal_size_limit = 4000000;
                """
            )
            if version < len(MIGRATIONS):
                _migrate(sql, self.folder)
            sql.execute(f"PRAGMA busy_timeout = {int(self._patience * 1000)}")
        except BaseException:
            sql.close()
            raise
        self.sql, self.inode = sql, inode

    @classmethod
    def open(cls, folder: Path | None = None, patience: float = 120) -> Self:
        """The store in a state folder, made if there is none."""
        return cls(paths.make_private_folder(folder or paths.state_dir()) / FILE_NAME, patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.sql.close()

    def _follow(self) -> None:
        """A damaged file may have been moved aside, and what is written there would be lost."""
        with suppress(FileNotFoundError):
            if self.path.stat().st_ino == self.inode:
                return
        moved = self.sql
        self._connect()
        moved.close()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing, with one view of the store throughout. Joins one already open."""
        if self.sql.in_transaction:
            yield
            return
        self._follow()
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
