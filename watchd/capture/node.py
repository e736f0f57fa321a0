"""`watchd capture`: the capture process alone, sending to a recogniser on another machine."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path

from watchd import logs, paths
from watchd.config import Config
from watchd.errors import WatchdError
from watchd.notify import notify

from .process import Crew
from .spool import Spool
from .uplink import Uplink

__all__ = ["run_node"]

log = logging.getLogger(__name__)


def _standing(config: Config, uplink: Uplink, hub: str) -> str:
    if uplink.unreachable:
        return f"{hub} doesn't answer, so visits wait here: check the address, network and key"
    if uplink.wishes is None or not uplink.briefed:
        return f"connecting to {hub}"
    if refused := sorted(config.cameras.keys() - uplink.wishes.keys()):
        return (
            f"the hub drops {', '.join(refused)}: this key speaks only for"
            f" {', '.join(uplink.wishes)}"
        )
    return f"sending to {hub}"


def _checked(load: Callable[[], Config]) -> Config:
    config = load()
    logs.hide(config.secrets)
    if not config.cameras:
        raise WatchdError("no camera: run `watchd init`, or give a --config")
    config.check_files()
    return config


def _reloaded(load: Callable[[], Config], old: Config) -> Config:
    try:
        config = _checked(load)
        if config.detection != old.detection:
            raise WatchdError("a change to `detection` needs a restart")
    except WatchdError as error:
        log.error("reload refused, the old config runs on: %s", error)
        return old
    log.info("config reloaded")
    return config


def run_node(load: Callable[[], Config], hub: str, key: Path) -> None:
    """Until a signal to stop, or until every source is a file that has been delivered."""
    os.umask(0o077)
    stopping, reloading = threading.Event(), threading.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop_signal, lambda *_: stopping.set())
    signal.signal(signal.SIGHUP, lambda *_: reloading.set())
    config, spool = _checked(load), Spool(paths.state_dir() / "backlog")
    uplink = Uplink(hub, key, spool)
    crew, said, beat_due, accepted = Crew(uplink), "", 0.0, False

    def beat() -> None:
        nonlocal beat_due
        if time.monotonic() >= beat_due:
            beat_due = time.monotonic() + 1
            notify("READY=1", "WATCHDOG=1", f"STATUS={said}")

    while not stopping.is_set():
        if reloading.is_set():
            reloading.clear()
            config = _reloaded(load, config)
        crew.tend(config, beat)
        if said != (said := _standing(config, uplink, hub)):
            log.info("%s", said)
        if uplink.briefed and not accepted:
            if not config.cameras.keys() & (uplink.wishes or {}).keys():
                raise WatchdError(said)
            accepted = True
        if crew.done:
            break
    notify("STOPPING=1")
    crew.stop()
    spool.close()
    if not uplink.drained:
        if not spool.durable:
            raise WatchdError(f"stopped with {uplink.waiting} messages that {hub} has not taken")
        log.warning("%d messages wait on disk for the next start", uplink.waiting)
