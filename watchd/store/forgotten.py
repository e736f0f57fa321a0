"""The opaque ids of everyone forgotten, and of their visits.

They are kept outside the database, so that they survive its being replaced by a backup.
"""

import os
import re
from collections.abc import Collection
from pathlib import Path

from watchd import paths
from watchd.errors import Damaged

__all__ = ["ids", "includes", "remember"]

_FILE = "forgotten.txt"


def _read(folder: Path) -> bytes:
    return (folder / _FILE).read_bytes() if (folder / _FILE).exists() else b"\n"


def ids(folder: Path) -> set[str]:
    if not re.fullmatch(rb"[\w\s]+", listed := _read(folder)):
        raise Damaged(
            f"{folder / _FILE} is damaged, so forgotten people could come back:"
            " put a copy in its place, or remove it and forget them again afterwards"
        )
    return set(listed.decode().split())


def includes(folder: Path, opaque_id: str) -> bool:
    return opaque_id.encode() in _read(folder)


def remember(folder: Path, new_ids: Collection[str]) -> None:
    path = folder / _FILE
    with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
        paths.match_owner(path)
        print("", *new_ids, sep="\n", file=file, flush=True)
        os.fsync(file.fileno())
