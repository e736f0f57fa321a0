"""Lists the files of a folder or a zip, without reading them yet."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from watchd import urls
from watchd.config import Camera
from watchd.errors import WatchdError
from watchd.photos import check_size, is_litter, is_video, read_bytes, walk

__all__ = ["File", "in_folder", "in_zip", "is_zip", "on_disk", "shown", "uploaded"]

_MOST_MEMBERS = 100_000
# Photos hardly shrink in a zip, so one that swells far beyond its own size holds something else.
_MOST_SWELLING, _ALLOWANCE = 20, 256 << 20
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)


class File(NamedTuple):
    shown: str
    path: tuple[str, ...]  # within the import; a folder's ends with an empty part
    content: Callable[[], bytes] | Camera | str  # a photo's reader, a video, or the fault


def shown(source: str | Path) -> str:
    """Text with no password, even from a name that isn't UTF-8."""
    return os.fsencode(urls.public(str(source))).decode(errors="replace")


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _parts_of(name: str) -> tuple[str, ...]:
    """A path from a zip or a browser, which is only ever a label."""
    parts = name.replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".", "..")) or (".",)


def on_disk(path: Path, parts: tuple[str, ...] = ()) -> File:
    content = Camera(url=str(path.absolute())) if is_video(path) else partial(read_bytes, path)
    return File(shown(path), parts or (path.name,), content)


def in_folder(folder: Path) -> list[File]:
    found = []
    for path, fault in walk(folder):
        parts = path.relative_to(folder).parts + (("",) if os.path.isdir(path) else ())
        found.append(File(shown(path), parts, fault) if fault else on_disk(path, parts))
    return found


def uploaded(stream: IO[bytes], name: str) -> list[File]:
    """A file from a browser. A zip that was chosen itself is a folder of the same name."""
    parts = _parts_of(name)
    if len(parts) > 1 or not is_zip(name):
        return [File("/".join(parts), parts, stream.read)]
    folder = Path(parts[0]).stem
    return [file._replace(path=(folder, *file.path)) for file in in_zip(stream, parts[0])]


def in_zip(stream: IO[bytes], name: str) -> list[File]:
    """Members are read into memory one by one, for as long as `stream` is open."""
    try:
        archive = zipfile.ZipFile(stream, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        raise WatchdError(
            f"{name}: the names in it aren't UTF-8: unpack it, and give the folder"
        ) from None
    except _BAD_ZIP:
        raise WatchdError(f"{name}: it is damaged, or isn't a zip") from None
    members, packed = archive.infolist(), stream.seek(0, io.SEEK_END)
    unpacked = sum(member.file_size for member in members)
    if len(members) > _MOST_MEMBERS or unpacked > _MOST_SWELLING * packed + _ALLOWANCE:
        raise WatchdError(
            f"{name}: it would unpack to {unpacked >> 20:,} MB in {len(members):,} files, which is"
            " too much for a zip of its size"
        )
    if any(member.flag_bits & 1 for member in members):
        raise WatchdError(f"{name}: it is encrypted: unpack it, and give the folder")
    named = ((_parts_of(member.filename), member) for member in members)
    listed = [(parts, member) for parts, member in named if not any(map(is_litter, parts))]
    parents = {parts[:-1] for parts, _ in listed}
    found = []
    for parts, member in sorted(listed, key=lambda pair: pair[0]):
        place = "/".join([name, *parts])
        if not member.filename.endswith(("/", "\\")):
            found.append(File(place, parts, partial(_unpack, archive, member)))
        elif parts not in parents:
            found.append(File(place, (*parts, ""), "the folder holds no photos"))
    return found


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    check_size(member.file_size)
    # Only with these two does Python stop at the size that the zip declares.
    packing = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if not packing or is_video(Path(member.filename)):
        raise WatchdError("it can't be read inside a zip: unpack it first")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size)
    except _BAD_ZIP:
        raise WatchdError("the zip is damaged here") from None
