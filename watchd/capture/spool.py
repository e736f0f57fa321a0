"""A node's backlog on disk, so that it outlasts a restart. The uplink bounds its size."""

import logging
import threading
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from pydantic import BaseModel, Field

from watchd import clock, paths, state_files
from watchd.errors import Damaged, WatchdError
from watchd.messages import Message, Wishes

__all__ = ["Spool"]

log = logging.getLogger(__name__)

_GRACE = 0.3  # seconds; what the hub takes sooner never touches the disk
_WISHES = "wishes.json"


class _Saved(BaseModel):
    boot: str
    booted_at: float  # by the wall clock, which alone can relate the uptimes of two boots
    message: Message = Field(discriminator="kind")


class _Wishes(BaseModel):
    cameras: dict[str, Wishes]


class Spool:
    """A file for each message, under a rising ticket. With no folder it keeps nothing."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder: Path | None = None
        self._lock, self._held = threading.Lock(), ExitStack()
        self._unsaved: dict[int, tuple[float, Message]] = {}
        self._ticket = 0
        self.trouble: str | None = None
        if folder is None:
            return
        try:
            paths.make_private_folder(folder.parent)
            self._held.enter_context(paths.locked(paths.make_private_folder(folder), wait=False))
            self._folder = folder
        except BlockingIOError:
            self._report(f"another node uses {folder}", "give each its own WATCHD_STATE_DIR")
        except (OSError, WatchdError):
            self._report(f"{folder} can't be written", "set WATCHD_STATE_DIR to a folder that can")

    def close(self) -> None:
        self.flush(everything=True)
        self._held.close()

    def _report(self, cause: str, remedy: str) -> None:
        trouble = f"{cause}, so a restart of the node would lose its backlog: {remedy}"
        if trouble != self.trouble:
            log.error("%s", trouble)
        self.trouble = trouble

    @property
    def durable(self) -> bool:
        return self._folder is not None and not self._unsaved

    def load(self) -> list[tuple[int, Message]]:
        """What earlier runs left, in order, timed by this boot's uptime."""
        found = []
        for path in sorted(self._folder.glob("*")) if self._folder else ():
            try:
                if path.name.isdecimal() and (saved := state_files.load(path, _Saved, "dropped")):
                    found.append((int(path.name), saved))
                elif path.name != _WISHES:
                    path.unlink()  # a draft
            except Damaged as error:
                log.error("%s", error)
                path.unlink()
        self._ticket = found[-1][0] if found else 0
        # Whatever the wall clock says, an earlier boot ended before this one began.
        shifts: dict[str, float] = defaultdict(lambda: float("inf"))
        for _, saved in found:
            by_wall = saved.booted_at - clock.booted_at()
            shifts[saved.boot] = min(shifts[saved.boot], by_wall, -saved.message.time)
        shifts[clock.boot_id()] = 0
        return [(ticket, saved.message.shifted(shifts[saved.boot])) for ticket, saved in found]

    def add(self, message: Message) -> int:
        with self._lock:
            self._ticket += 1
            if self._folder:
                self._unsaved[self._ticket] = time.monotonic() + _GRACE, message
            return self._ticket

    def remove(self, ticket: int) -> None:
        """On the thread that calls `flush`."""
        with self._lock:
            if self._unsaved.pop(ticket, None) is None and self._folder:
                (self._folder / f"{ticket:012}").unlink(missing_ok=True)

    def flush(self, everything: bool = False) -> None:
        while self._folder and self._unsaved:
            with self._lock:
                ticket, (due, message) = next(iter(self._unsaved.items()))
            if due > time.monotonic() and not everything:
                return
            saved = _Saved(boot=clock.boot_id(), booted_at=clock.booted_at(), message=message)
            if not self._write(f"{ticket:012}", saved):
                return
            with self._lock:
                del self._unsaved[ticket]

    def _write(self, name: str, content: BaseModel) -> bool:
        assert self._folder
        try:
            paths.write_private(self._folder / name, content.model_dump_json().encode())
        except OSError as error:
            self._report(f"{self._folder} can't be written ({error.strerror})", "free some space")
            return False
        self.trouble = None
        return True

    def load_wishes(self) -> dict[str, Wishes] | None:
        """The hub's last word, for a start while it is out of reach."""
        try:
            saved = self._folder and state_files.load(self._folder / _WISHES, _Wishes, "ignored")
        except Damaged as error:
            log.error("%s", error)
            return None
        return saved.cameras if saved else None

    def save_wishes(self, wishes: dict[str, Wishes]) -> None:
        lasting = {name: own.model_copy(update={"preview": False}) for name, own in wishes.items()}
        if self._folder and lasting != self.load_wishes():
            self._write(_WISHES, _Wishes(cameras=lasting))
