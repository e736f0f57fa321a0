"""`watchd doctor`: each check gives a finding, and each bad finding a remedy."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from watchd import logs, paths
from watchd.config import Config, load_config
from watchd.console.accounts import Accounts
from watchd.detection.model import SHIPPED, Model
from watchd.errors import Damaged, WatchdError
from watchd.feed.bookmarks import Bookmark
from watchd.feed.client import local_status
from watchd.feed.keys import Keyring
from watchd.health import Status
from watchd.integrations.failures import explain
from watchd.integrations.report import SEPARATOR, WAITING
from watchd.lock import is_running
from watchd.recognition.describer import choose_describer
from watchd.recognition.doubts import review
from watchd.recognition.roster import Roster
from watchd.store import forgotten, people, timebase, visits
from watchd.store.database import Store, is_damage

from .camera_checks import check_camera
from .finding import Finding, from_line
from .outlet_checks import check_filters, check_outlets

__all__ = ["examine"]

_ROOM = 200e6
_RESTORE = "run `watchd restore BACKUP`"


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
    with suppress(Damaged, OSError):  # which `_check_files` reports
        if config.feed.beyond_loopback and not Keyring(state).clients("reader"):
            yield Finding(
                "FAIL",
                "feed",
                "it is beyond loopback and has no client key",
                "run `watchd keys add NAME FILE`",
            )


def _check_files(config: Config, state: Path) -> Iterator[Finding]:
    readers: dict[str, Callable[[], object]] = {
        "keys": Keyring(state).clients,
        "accounts": Accounts(state).listing,
        "forgotten": partial(forgotten.ids, state),
        **{name: partial(Bookmark.load, state, name) for name in config.outlets},
    }
    for subject, read in readers.items():
        try:
            read()
        except (Damaged, OSError) as error:
            failure = explain(error)
            yield Finding("FAIL", subject, failure.cause, failure.remedy)


def _owner(path: Path) -> int | None:
    """None for a file that the daemon has just replaced."""
    with suppress(FileNotFoundError):
        return path.lstat().st_uid
    return None


def _check_folder(state: Path) -> Iterator[Finding]:
    folder = state.stat()
    strays = [path for path in state.rglob("*") if _owner(path) not in (None, folder.st_uid)]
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
        return Finding("FAIL", "store", f"it is damaged ({' '.join(result.split())})", _RESTORE)
    if count := len(people.everyone(store)):
        return Finding("ok", "store", f"whole, with {count} enrolled")
    return Finding("warn", "store", "nobody is enrolled", "run `watchd enrol NAME PHOTO`")


def _store_failure(error: WatchdError | sqlite3.Error) -> Finding:
    failure = explain(error)
    if is_damage(error):
        return Finding("FAIL", "store", failure.cause, _RESTORE)
    if isinstance(error, sqlite3.Error):
        return Finding("FAIL", "store", str(error), f"check the disk, or {_RESTORE}")
    return Finding("FAIL", "store", failure.cause, failure.remedy)


def _check_models(config: Config, state: Path) -> Iterator[Finding]:
    try:
        Model.load(config.detection.weights or SHIPPED)
    except WatchdError as error:
        yield from_line("FAIL", "models", str(error))
    describer, trouble = choose_describer(config.recognition.describer)
    if trouble:
        text, _, remedy = trouble.partition("people. ")
        yield Finding("FAIL", "models", f"{text}people", remedy)
        return
    yield Finding("ok", "models", f"the {describer.name} describer loads")
    with suppress(WatchdError, sqlite3.Error), Store.open(state) as store:  # reported already
        roster = Roster(store, describer, config.recognition.wrong_name_rate)
        if people.has_unchecked(store):
            roster.complete()
        if doubts := review(store, roster).summary:
            yield from_line("FAIL", "photos", doubts)


def _check_daemon(status: Status) -> Iterator[Finding]:
    for name, trouble in status.degraded.items():
        if name != "sface":
            for line in trouble.removeprefix(f"{name}: ").split(SEPARATOR):
                yield from_line("FAIL", name, line)


def examine(config_file: Path | None, send: bool = False) -> Iterator[Finding]:
    """With `send`, each outlet gets a test message."""
    said = set()  # the daemon's status may repeat what a check has found
    for finding in _run_checks(config_file, send):
        if (gist := (finding.subject, finding.text.removesuffix(WAITING))) not in said:
            said.add(gist)
            yield finding


def _run_checks(config_file: Path | None, send: bool) -> Iterator[Finding]:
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
    yield from _check_files(config, state)
    widths: dict[str, list[int]] = {}
    try:
        with Store.open(state) as store:
            yield (finding := _check_store(store))
            if finding.verdict != "FAIL":
                widths = {name: visits.face_widths(store, name) for name in config.cameras}
                yield from check_filters(config, store)
                if clock := timebase.peek(store).trouble:
                    yield from_line("FAIL", "clock", clock)
    except (WatchdError, sqlite3.Error) as error:
        yield _store_failure(error)
    yield from _check_models(config, state)
    yield from check_outlets(config, send)
    status = local_status(state) if is_running(state) else None
    if status:
        yield from _check_daemon(status)
    for name, camera in config.cameras.items():
        yield from check_camera(name, camera, status, widths.get(name, []))
