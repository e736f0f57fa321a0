"""`watchd capture`: the capture process alone, sending to a recogniser on another machine."""

import logging
import signal
import threading
import time
from pathlib import Path

from watchd import logs
from watchd.config import Config
from watchd.errors import WatchdError
from watchd.notify import notify

from .process import Crew
from .uplink import Uplink

__all__ = ["run_node"]

log = logging.getLogger(__name__)

_UNREACHABLE_AFTER = 5.0


def _standing(config: Config, uplink: Uplink, hub: str) -> str:
    if uplink.silent_for > _UNREACHABLE_AFTER:
        return f"{hub} doesn't answer, so visits wait here: check the address, network and key"
    if uplink.wishes is None:
        return f"connecting to {hub}"
    if refused := sorted(config.cameras.keys() - uplink.wishes.keys()):
        return (
            f"the hub drops {', '.join(refused)}: this key speaks only for"
            f" {', '.join(uplink.wishes)}"
        )
    return f"sending to {hub}"


def run_node(config: Config, hub: str, key: Path) -> None:
    """Until a signal, or until every source is a file that has been delivered."""
    logs.hide(config.secrets)
    stopping = threading.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop_signal, lambda *_: stopping.set())
    uplink = Uplink(hub, key)
    crew, said, beat_due = Crew(uplink), "", 0.0

    def beat() -> None:
        nonlocal beat_due
        if time.monotonic() >= beat_due:
            beat_due = time.monotonic() + 1
            notify("READY=1", "WATCHDOG=1", f"STATUS={said}")

    while not stopping.is_set():
        crew.tend(config, beat)
        if said != (said := _standing(config, uplink, hub)):
            log.info("%s", said)
        if uplink.wishes is not None and not config.cameras.keys() & uplink.wishes.keys():
            raise WatchdError(said)
        if crew.done:
            break
    notify("STOPPING=1")
    crew.stop()
    if not uplink.drained:
        raise WatchdError(f"stopped with {uplink.waiting} messages that {hub} has not taken")
