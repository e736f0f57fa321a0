"""Reads what users point at: photos, folders, zips, videos and cameras."""

import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import cv2

from watchd import urls
from watchd.config import Camera, cameras_from
from watchd.errors import WatchdError
from watchd.photos import NotAPhoto, has_photo_suffix
from watchd.progress import track

from .enroller import Enroller, Outcome
from .files import File, in_folder, in_zip, is_zip, on_disk, shown
from .portraits import Portrait, PortraitFinder, digest_of
from .readings import Reading

__all__ = ["enrol_person", "import_people", "read_all"]

_WORKERS = min(4, os.cpu_count() or 1)


class _Fault(NamedTuple):
    """Kept in place of an exception, whose traceback would hold on to the pixels."""

    cause: str
    unread: bool = False  # nothing showed that it is a photo at all


_Found = list[Portrait] | int | _Fault  # a number is the photo that this very file is enrolled as


def enrol_person(
    enroller: Enroller, name: str, sources: Sequence[str], cameras: Mapping[str, Camera]
) -> Outcome:
    with ExitStack() as opened:
        files = [file for source in sources for file in _files_of(source, cameras, opened)]
        return enroller.add(name, read_all(enroller, files))


def import_people(enroller: Enroller, source: str) -> list[Outcome]:
    """Enrol everyone in a folder or a zip."""
    with ExitStack() as opened:
        if os.path.isdir(source):
            files = in_folder(Path(source))
        elif os.path.isfile(source):
            files = _open_zip(source, opened)
        else:
            raise WatchdError(f"{shown(source)}: no such folder or zip")
        if not files:
            raise WatchdError(f"{shown(source)} is empty")
        if files[0].path == ("",):
            raise WatchdError(f"{shown(source)}: {files[0].content}")
        return enroller.add_tree(read_all(enroller, files))


def _open_zip(source: str, opened: ExitStack) -> list[File]:
    return in_zip(opened.enter_context(open(source, "rb")), shown(source))


def _files_of(source: str, cameras: Mapping[str, Camera], opened: ExitStack) -> list[File]:
    place = shown(source)
    try:
        if os.path.isdir(source):
            return in_folder(Path(source))
        if os.path.isfile(source) and is_zip(source):
            return _open_zip(source, opened) or [File(place, (place,), "the zip holds no photos")]
        if source in cameras and not os.path.exists(source):
            return [File(place, (place,), cameras[source])]
        if urls.kind_of(source) != "file" and not os.path.isfile(source):
            return [File(place, (place,), next(iter(cameras_from([source]).values())))]
    except WatchdError as error:
        return [File(place, (place,), str(error).removeprefix(f"{place}: "))]
    return [on_disk(Path(source))]


def read_all(enroller: Enroller, files: Sequence[File]) -> list[Reading]:
    """Find and describe each file's face. Nothing is stored."""
    readings = []
    for file, found in _found_in(files, enroller.digests()):
        reading = Reading(file.shown, file.path)
        if isinstance(found, _Fault):
            reading.fault = found.cause
            reading.stray = found.unread and not has_photo_suffix(PurePosixPath(file.path[-1]))
        elif isinstance(found, list):
            reading.samples = [enroller.describe(portrait) for portrait in found]
        elif sample := enroller.recall(found, _source_of(file)):
            reading.samples = [sample]
        else:
            reading.fault = f"it is enrolled as photo {found}, which is damaged or just removed"
        readings.append(reading)
    return readings


def _source_of(file: File) -> str:
    return shown(PurePosixPath(file.path[-1]).name)[:200]


def _find(file: File, finder: PortraitFinder, enrolled: Mapping[str, int]) -> _Found:
    if isinstance(file.content, str):
        return _Fault(file.content, unread=True)
    try:
        if isinstance(file.content, Camera):
            return finder.from_video(file.content, _source_of(file))
        data = file.content()
        return enrolled.get(digest_of(data)) or [finder.from_photo(data, _source_of(file))]
    except (MemoryError, cv2.error) as error:
        if getattr(error, "code", cv2.Error.StsNoMem) != cv2.Error.StsNoMem:
            raise
        return _Fault("there isn't enough memory to read it")
    except WatchdError as error:
        return _Fault(str(error).rpartition(f"{file.shown}: ")[2], isinstance(error, NotAPhoto))


def _found_in(files: Sequence[File], enrolled: Mapping[str, int]) -> Iterator[tuple[File, _Found]]:
    """Decodes and detects on other threads, a little ahead of the describer."""
    finder = PortraitFinder()
    with ThreadPoolExecutor(_WORKERS) as pool:
        jobs: deque[Future[_Found]] = deque()
        for index in track(range(len(files)), "Reading"):
            ahead = files[index + len(jobs) : index + 2 * _WORKERS]
            jobs.extend([pool.submit(_find, file, finder, enrolled) for file in ahead])
            yield files[index], jobs.popleft().result()
