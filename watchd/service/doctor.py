"""`watchd doctor`: each check gives a finding, and each bad finding a remedy."""

import shutil
import sqlite3
import statistics
from collections.abc import Iterator
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from watchd import logs, paths
from watchd.capture.source import read_frames
from watchd.config import Camera, Config, load_config
from watchd.detection.detector import Detector
from watchd.errors import WatchdError
from watchd.feed.client import fetch_status
from watchd.feed.keys import Keyring
from watchd.health import Status
from watchd.lock import is_running
from watchd.recognition.describer import choose_describer
from watchd.store import people, visits
from watchd.store.database import Store

from .setup import try_camera

__all__ = ["Finding", "examine"]

_GOOD_FACE = 60  # pixels wide
_WATCH_FOR = 3.0
_ROOM = 200e6


class Finding(NamedTuple):
    verdict: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str
    remedy: str | None = None


def _check_config(config: Config, path: Path, state: Path) -> Iterator[Finding]:
    if not (config.cameras or config.hub):
        yield Finding("warn", "config", "it has no camera", "run `watchd init`")
        return
    yield Finding("ok", "config", f"{path} is valid")
    if (
        config.secrets
        and path.stat().st_mode & 0o004
        and any(s in path.read_text("utf-8") for s in config.secrets)
    ):
        yield Finding(
            "FAIL",
            "permissions",
            f"every user can read the passwords in {path}",
            f"chmod o-rwx {path}",
        )
    if config.feed.beyond_loopback and not Keyring(state).clients("reader"):
        yield Finding(
            "FAIL",
            "feed",
            "it is beyond loopback and has no client key",
            "run `watchd keys add NAME FILE`",
        )


def _check_folder(state: Path) -> Iterator[Finding]:
    folder = state.stat()
    strays = [path for path in state.rglob("*") if path.lstat().st_uid != folder.st_uid]
    if strays:
        remedy = f"sudo chown -R {folder.st_uid}:{folder.st_gid} {state}"
        yield Finding("FAIL", "permissions", f"{strays[0]} belongs to another user", remedy)
    elif folder.st_mode & 0o077:
        yield Finding("warn", "permissions", f"other users can list {state}", f"chmod 700 {state}")
    else:
        yield Finding("ok", "permissions", f"{state} is closed to other users")
    free = shutil.disk_usage(state).free
    if free < _ROOM:
        yield Finding(
            "FAIL",
            "disk",
            f"only {free / 1e6:.0f} MB free",
            "free some space, or lower storage.max_megabytes",
        )
    else:
        yield Finding("ok", "disk", f"{free / 1e9:.1f} GB free")


def _check_store(store: Store) -> Finding:
    if (result := store.value("PRAGMA quick_check(1)")) != "ok":
        raise sqlite3.DatabaseError(result)
    if count := len(people.everyone(store)):
        return Finding("ok", "store", f"whole, with {count} enrolled")
    return Finding("warn", "store", "nobody is enrolled", "run `watchd enrol NAME PHOTO`")


def _check_model(config: Config) -> Finding:
    describer, trouble = choose_describer(config.recognition.describer)
    if trouble:
        text, _, remedy = trouble.partition("people. ")
        return Finding("FAIL", "models", f"{text}people", remedy)
    return Finding("ok", "models", f"the {describer.name} describer loads")


def _watch(camera: Camera) -> tuple[str, list[int]]:
    """The picture's size, and the widest face in each of a few frames."""
    detector, size, widths, due = Detector(min_face=20), None, [], 0.0
    detector.warm_up()
    with closing(read_frames(camera)) as frames:
        for frame in takewhile(
            lambda frame: frame.position < (30 if not camera.live else _WATCH_FOR), frames
        ):
            if frame.position >= due:
                due, size = frame.position + 0.3, f"{frame.luma.shape[1]}x{frame.luma.shape[0]}"
                if sure := [
                    face.box[2] for face in detector.detect(frame.luma) if face.score > 0.9
                ]:
                    widths.append(max(sure))
    if size is None:
        raise WatchdError("it sent no video")
    return size, sorted(widths)[len(widths) // 2 :]  # people approach, and the nearer looks count


def _check_camera(
    name: str, camera: Camera, status: Status | None, past: list[int]
) -> Iterator[Finding]:
    subject, health = f"camera {name}", status and status.cameras.get(name)
    try:
        # A device has one reader at a time, and a second wrong login could lock the account.
        if health and health.state in ("offline", "obscured"):
            raise WatchdError(health.detail or health.state)
        busy = health and health.size and (camera.kind == "device" or past)
        size, seen = (
            ("x".join(map(str, health.size or ())), []) if busy and health else _watch(camera)
        )
    except WatchdError as error:
        yield Finding(
            "FAIL",
            subject,
            str(error),
            "check the camera's power and network, and its url and login in the config",
        )
        return
    yield Finding("ok", subject, f"video at {size}")
    try:
        if second := camera.second:
            yield Finding("ok", subject, f"substream at {try_camera(second)}")
    except WatchdError as error:
        yield Finding("FAIL", subject, f"substream: {error}", "check its `substream` URL")
    if not (widths := past or seen):
        yield Finding(
            "warn",
            subject,
            "no face seen yet, so their size is unknown",
            "stand at the entrance and run this again",
        )
    elif (width := statistics.median_low(widths)) < (good := max(_GOOD_FACE, camera.min_face)):
        remedy = f"move the camera closer, zoom in or use a larger stream: aim for {good} px"
        yield Finding(
            "FAIL" if width < camera.min_face else "warn",
            subject,
            f"faces are too small, about {width} px wide",
            remedy,
        )
    else:
        yield Finding("ok", subject, f"faces are large enough, about {width} px wide")


def examine(config_file: Path | None) -> Iterator[Finding]:
    state, config = paths.state_dir(), Config()
    try:
        paths.make_private_folder(state)
    except (WatchdError, OSError) as error:
        yield Finding(
            "FAIL",
            "permissions",
            str(error),
            "use sudo, or set WATCHD_STATE_DIR to a folder of your own",
        )
        return
    try:
        config = load_config(config_file)
        logs.hide(config.secrets)
        yield from _check_config(config, config_file or paths.config_file(), state)
    except WatchdError as error:
        yield Finding(
            "FAIL", "config", str(error), "correct it; docs/configuration.md lists every key"
        )
    yield from _check_folder(state)
    widths: dict[str, list[int]] = {}
    try:
        with Store.open(state) as store:
            yield _check_store(store)
            widths = {name: visits.face_widths(store, name) for name in config.cameras}
    except (WatchdError, sqlite3.Error) as error:
        yield Finding(
            "FAIL", "store", str(error), "move watchd.db away and run `watchd restore BACKUP`"
        )
    yield _check_model(config)
    status = fetch_status() if is_running(state) else None
    for name, trouble in status.degraded.items() if status else ():
        if name != "sface":
            cause, _, remedy = trouble.removeprefix(f"{name}: ").rpartition(": ")
            yield Finding("FAIL", name, cause, remedy)
    for name, camera in config.cameras.items():
        yield from _check_camera(name, camera, status, widths.get(name, []))
