"""Other copies of the store in its folder: a restore's draft, and a damaged one set aside."""

import mmap
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from watchd import paths
from watchd.text import name_key

from .database import FILE_NAME, files_of

__all__ = ["DRAFT", "damaged", "discard", "exclusive", "mention", "swap_in", "tidy"]

DRAFT, _DAMAGED = "restoring-", "damaged-"
_FOLDING = 4  # bytes by which a name and its case-folded key may differ


def damaged(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{_DAMAGED}*/"))


def discard(copies: list[Path]) -> None:
    for copy in copies:
        shutil.rmtree(copy)


@contextmanager
def exclusive(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """One restore or erasure at a time, so any draft found is from one that was interrupted."""
    lock = folder / "restore.lock"
    if not lock.exists():
        lock.touch(0o600)
        paths.match_owner(lock)
    with paths.locked(lock, wait=wait):
        discard(list(folder.glob(f"{DRAFT}*/")))
        yield


def tidy(folder: Path, expired: bool) -> None:
    """`expired` says that whatever a damaged store held has passed its retention."""
    if (expired and damaged(folder)) or any(folder.glob(f"{DRAFT}*/")):
        with suppress(BlockingIOError), exclusive(folder, wait=False):
            discard(damaged(folder) if expired else [])


def _has_row(data: mmap.mmap, key: str) -> bool:
    """A row of `people` is an id, a name and that name's key, end to end."""
    size = len(key.encode())
    for found in re.finditer(re.escape(key.encode()), data):
        for start in range(found.start() - size - _FOLDING, found.start() - size + _FOLDING + 1):
            name = data[start : found.start()].decode(errors="replace")
            if name.casefold() == key and re.fullmatch(rb"[0-9a-f]{32}", data[start - 32 : start]):
                return True
    return False


def mention(folder: Path, name: str) -> bool:
    """Whether a damaged store holds this person. It may have no readable table to ask."""
    for path in folder.glob(f"{_DAMAGED}*/*"):
        if path.stat().st_size:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                if _has_row(data, name_key(name)):
                    return True
    return False


def swap_in(folder: Path, replacement: Path) -> Path:
    """Set the damaged store aside, and put a closed database in its place. Gives where it went."""
    aside = Path(tempfile.mkdtemp(dir=folder, prefix=_DAMAGED))
    for path in (aside, replacement):
        paths.match_owner(path)
    with paths.locked(folder):  # so that nobody makes a new store in the gap
        for path in files_of(folder / FILE_NAME):
            with suppress(FileNotFoundError):
                path.rename(aside / path.name)
        replacement.rename(folder / FILE_NAME)
    return aside
