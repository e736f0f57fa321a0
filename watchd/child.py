"""The supervised side of a process: orders on standard input, signs of life on a pipe."""

import ctypes
import logging
import os
import signal
import sqlite3
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from pydantic import BaseModel

from . import logs
from .config import Config
from .errors import WatchdError
from .store.database import explain

__all__ = ["CAUSE", "FATAL", "Child", "Orders"]

FATAL = 78  # the exit status of a child that a restart would not mend
CAUSE = b"!"  # on the pipe, before the reason that a child is ending
_PR_SET_PDEATHSIG = 1


class Orders(BaseModel):
    """Sent on a pipe and not as arguments, which anyone can list."""

    config: Config
    state: Path
    gallery: Path | None = None  # for a trial: the state folder whose people it borrows
    start: tuple[str, int] = ("", 0)  # the store and seq that a new integration starts from
    fetch: bool = True  # whether SFace may be downloaded
    log_level: int = logging.INFO


class Child:
    def __init__(self) -> None:
        # Dies with the supervisor even when hung. Ctrl-C is the supervisor's to act on.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        self.stopping, self.stop_signal = False, os.eventfd(0)  # the second is for a poller
        signal.signal(signal.SIGTERM, self._stop)
        self._pipe, self._beat_due = int(sys.argv[1]), 0.0
        self._read_orders()
        logs.configure(self.orders.log_level)
        threading.Thread(target=self._keep_reading, daemon=True).start()

    def _stop(self, *_signal: object) -> None:
        self.stopping = True
        os.eventfd_write(self.stop_signal, 1)

    def _read_orders(self) -> None:
        line = sys.stdin.buffer.readline()
        if not line:
            os._exit(1)
        orders = Orders.model_validate_json(line)
        logs.hide(orders.config.secrets)
        self.orders = orders  # replaced whole on a reload

    def _keep_reading(self) -> None:
        while True:
            self._read_orders()

    def beat(self) -> None:
        """Say that the work is moving. The first call says that the process is ready."""
        if time.monotonic() >= self._beat_due:
            self._beat_due = time.monotonic() + 1
            os.write(self._pipe, b".")

    @classmethod
    def run(cls, main: Callable[["Child"], None]) -> NoReturn:
        child, status, cause = cls(), 0, ""
        try:
            main(child)
        except (WatchdError, sqlite3.DatabaseError) as error:
            status, cause = FATAL, str(error) if isinstance(error, WatchdError) else explain(error)
            logging.error("%s", cause)
        except Exception as error:
            logging.exception("unexpected error")
            status, cause = 1, f"an internal error ({type(error).__name__}): see the log"
        if cause:
            os.write(child._pipe, CAUSE + logs.scrub(cause).encode(errors="replace")[:2000])
        os._exit(status)  # threads may be blocked in a library
