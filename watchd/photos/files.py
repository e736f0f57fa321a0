"""Finding and reading the files that may be photos."""

from collections.abc import Iterator
from pathlib import Path, PurePath

from watchd.errors import WatchdError

__all__ = ["MAX_BYTES", "check_size", "find_photos", "is_litter", "is_video", "read_bytes", "walk"]

MAX_BYTES = 300 << 20
_VIDEOS = {
    ".mp4",
    ".m4v",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".ts",
    ".mts",
    ".mpg",
    ".3gp",
    ".h264",
    ".h265",
    ".flv",
    ".wmv",
    ".mjpeg",
}
_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}


def is_video(path: PurePath) -> bool:
    return path.suffix.lower() in _VIDEOS


def is_litter(name: str) -> bool:
    """What file managers leave in folders."""
    return name.startswith(".") or name.lower() in _LITTER


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise WatchdError(f"a photo can be at most {MAX_BYTES >> 20} MB")


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise WatchdError(str(error.strerror).lower()) from None


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, str | None]]:
    """Every file that someone put under `folder`, and with its fault what is no file to read.

    Links are followed, except back up to a folder that the walk came through.
    """
    real = folder.resolve()
    if any(passed.is_relative_to(real) for passed in above):
        return
    try:
        paths = sorted(path for path in folder.iterdir() if not is_litter(path.name))
        kinds = [(path, path.is_dir(), path.is_file()) for path in paths]
    except OSError as error:
        yield folder, str(error.strerror).lower()
        return
    if not kinds:
        yield folder, "the folder holds no photos"
    for path, is_folder, is_file in kinds:
        if is_folder:
            yield from walk(path, (*above, real))
        else:
            yield path, None if is_file else "it is neither a file nor a link to one"


def find_photos(folder: Path) -> list[Path]:
    return [path for path, fault in walk(folder) if fault is None]
