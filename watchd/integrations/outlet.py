"""What delivery asks of a broker or a webhook."""

from collections.abc import Iterator, Sequence

from .backlog import Backlog
from .pending import Pending

__all__ = ["Outlet"]


class Outlet:
    longest_pause = 30.0  # seconds between tries
    summarises = False  # whether a run of late events goes as one message

    def __init__(self, backlog: Backlog) -> None:
        self.backlog = backlog

    def due(self) -> Iterator[Pending]:
        """The events that it wants, in order."""
        return self.backlog.read(lambda _: True)

    def send(self, batch: Sequence[Pending]) -> None:
        """One event, or several if it summarises. Raises Undelivered."""
        raise NotImplementedError

    def tend(self) -> None:
        """Called between events, and now and then when there are none."""

    def close(self) -> None:
        raise NotImplementedError
