"""Events that the store couldn't take before a stop, kept in a file for the next start."""

import logging
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from watchd import clock, paths, state_files
from watchd.errors import Damaged
from watchd.store.visits import Record

__all__ = ["discard", "load", "save"]

log = logging.getLogger(__name__)

_FILE = "unstored.json"


class _Saved(BaseModel):
    at: float  # by the wall clock
    records: list[Record]  # timed from then


def _shifted(record: Record, seconds: float) -> Record:
    """Without pictures, which `forget` couldn't reach here."""
    entry = replace(record.entry, time=record.entry.time + seconds)
    return replace(record, entry=entry, pictures={})


def save(state: Path, records: Iterable[Record]) -> None:
    now = clock.uptime()
    saved = _Saved(at=time.time(), records=[_shifted(record, -now) for record in records])
    try:
        paths.write_private(state / _FILE, saved.model_dump_json().encode())
    except OSError as error:
        log.error("%d events are lost: %s", len(saved.records), error.strerror)
    else:
        log.warning("%d events wait in %s for the next start", len(saved.records), state / _FILE)


def load(state: Path) -> list[Record]:
    try:
        saved = state_files.load(state / _FILE, _Saved, "the events in it are lost")
    except Damaged as error:
        log.error("%s", error)
        return []
    if saved is None:
        return []
    stopped = clock.uptime() - max(time.time() - saved.at, 0)
    return [_shifted(record, stopped) for record in saved.records]


def discard(state: Path) -> None:
    (state / _FILE).unlink(missing_ok=True)
