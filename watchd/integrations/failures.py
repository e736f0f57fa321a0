"""Why something wasn't delivered, and what a user can do about it."""

import sqlite3
import ssl
import traceback
from pathlib import Path

from watchd.errors import Damaged, WatchdError
from watchd.store import database

__all__ = ["Refused", "Undelivered", "explain", "unreachable"]


class Undelivered(Exception):
    """With no secret or person's name in it. The event is tried again."""

    def __init__(self, cause: str, remedy: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.cause, self.remedy, self.retry_after = cause, remedy, retry_after


class Refused(Undelivered):
    """The fault may lie with this one event. `blamed` is true if the receiver says that it does."""

    def __init__(self, cause: str, remedy: str, blamed: bool) -> None:
        super().__init__(cause, remedy)
        self.blamed = blamed


def unreachable(address: str, error: BaseException) -> Undelivered:
    """From the socket's own error: a library's text may hold the URL, which may be the secret."""
    while not isinstance(error, OSError) and (inner := error.__cause__ or error.__context__):
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return Undelivered(
            f"the certificate of {address} isn't trusted ({error.verify_message.rstrip('.')})",
            "set `ca_file` to the certificate of its authority, and use the host name that it has",
        )
    if isinstance(error, ssl.SSLError):
        return Undelivered(
            f"TLS with {address} fails ({error.reason or type(error).__name__})",
            "check that this port speaks TLS",
        )
    cause = getattr(error, "strerror", None) or type(error).__name__
    return Undelivered(
        f"can't reach {address} ({cause})", "check that it is running, its address and the network"
    )


def explain(error: Exception) -> Undelivered:
    """Any failure of an outlet, as a cause and a remedy."""
    if isinstance(error, Undelivered):
        return error
    if isinstance(error, sqlite3.Error | WatchdError):
        line = str(error) if isinstance(error, WatchdError) else database.explain(error)
        # A damaged file's remedy may hold a colon of its own.
        cause, _, remedy = (line.partition if isinstance(error, Damaged) else line.rpartition)(": ")
        return Undelivered(cause, remedy) if cause else Undelivered(line, "correct that")
    if isinstance(error, OSError):
        return Undelivered(
            f"can't use {error.filename or 'a file'} ({error.strerror})",
            "check its owner, its permissions and the disk",
        )
    frame = traceback.extract_tb(error.__traceback__)[-1]  # its text could hold anything
    return Undelivered(
        f"unexpected {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}",
        "check its settings, and report this as a bug",
    )
