"""One daemon to a state folder."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from . import paths
from .errors import WatchdError

__all__ = ["is_running", "sole_daemon"]


def is_running(state: Path) -> bool:
    try:
        with paths.locked(state / "lock", wait=False):
            return False
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True


@contextmanager
def sole_daemon(state: Path) -> Iterator[None]:
    """A second daemon would silently take the sockets over."""
    lock = paths.make_private_folder(state) / "lock"
    lock.touch(0o600)
    paths.match_owner(lock)
    with ExitStack() as stack:
        for patience in (0.1, 0.1, 0):  # `is_running` holds the lock for an instant
            try:
                stack.enter_context(paths.locked(lock, wait=False))
                break
            except BlockingIOError:
                time.sleep(patience)
        else:
            raise WatchdError(f"watchd is already running on {state}")
        yield
