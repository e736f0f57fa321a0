"""Enrols from what users point at: photos, folders, videos and cameras."""

import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from watchd import urls
from watchd.config import Camera, cameras_from
from watchd.errors import WatchdError
from watchd.photos import find_photos, is_litter, is_video, read_bytes
from watchd.progress import track
from watchd.text import clean_name

from .enroller import Enroller, Outcome
from .portraits import Portrait, PortraitFinder, digest_of

__all__ = ["enrol_all", "people_in"]

_WORKERS = min(4, os.cpu_count() or 1)


def people_in(folder: Path) -> dict[str, list[str]]:
    """Sources by name, from a folder with a folder or a file for each person."""
    if not folder.is_dir():
        raise WatchdError(f"{folder}: no such folder")
    found: dict[str, list[str]] = {}
    for entry in sorted(folder.iterdir()):
        if not is_litter(entry):
            found.setdefault(entry.name if entry.is_dir() else entry.stem, []).append(str(entry))
    if not found:
        raise WatchdError(f"{folder} is empty")
    return found


def _expand(source: str) -> list[str]:
    return (
        [str(path) for path in find_photos(Path(source))] or [source]
        if os.path.isdir(source)
        else [source]
    )


class _Reader:
    """Decodes and detects on other threads, a little ahead of the describer."""

    def __init__(
        self, enroller: Enroller, cameras: Mapping[str, Camera], pool: ThreadPoolExecutor
    ) -> None:
        self._enroller, self._cameras, self._pool = enroller, cameras, pool
        self._finder = PortraitFinder()

    def start(self, source: str, outcome: Outcome) -> Future[list[Portrait]]:
        label = os.fsencode(Path(urls.public(source)).name).decode(errors="replace")
        camera = None if os.path.exists(source) else self._cameras.get(source)
        if (
            camera
            or (urls.kind_of(source) != "file" and not os.path.isfile(source))
            or is_video(Path(source))
        ):
            camera = camera or next(iter(cameras_from([source]).values()))
            return self._pool.submit(self._finder.from_video, camera, label)
        if os.path.isdir(source):
            raise WatchdError("the folder holds no photos")
        data = read_bytes(Path(source))
        if self._enroller.is_enrolled(digest_of(data), source, outcome):
            return self._pool.submit(list)
        return self._pool.submit(lambda: [self._finder.from_photo(data, label)])


def enrol_all(
    enroller: Enroller, sources: Mapping[str, Sequence[str]], cameras: Mapping[str, Camera]
) -> Iterator[Outcome]:
    """An outcome for each name, as soon as that person is stored."""
    jobs = [
        (name, path)
        for name, given in sources.items()
        for source in given
        for path in _expand(source)
    ]
    outcomes = {name: Outcome(name) for name in sources}
    portraits: dict[str, list[Portrait]] = {name: [] for name in sources}
    last_jobs = {name: index for index, (name, _) in enumerate(jobs)}
    with ThreadPoolExecutor(_WORKERS) as pool:
        reader = _Reader(enroller, cameras, pool)
        started: deque[Future[list[Portrait]]] = deque()
        for index in track(range(len(jobs)), "Enrolling"):
            for name, source in jobs[index + len(started) : index + 2 * _WORKERS]:
                try:
                    outcomes[name].name = clean_name(name)
                    started.append(reader.start(source, outcomes[name]))
                except WatchdError as error:
                    started.append(Future())
                    started[-1].set_exception(error)
            name, source = jobs[index]
            try:
                portraits[name] += started.popleft().result()
            except WatchdError as error:
                shown = urls.public(source)
                outcomes[name].rejected.append((shown, str(error).rpartition(f"{shown}: ")[2]))
            if index == last_jobs[name]:
                enroller.add(portraits.pop(name), outcomes[name])
                yield outcomes[name]
