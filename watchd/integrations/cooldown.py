"""A least time between events of one type, person and camera."""

from collections.abc import Iterable, Iterator

from watchd import clock
from watchd.feed.bookmarks import Bookmark

from .pending import Pending

__all__ = ["Cooldown"]

_STEP = 0.25  # seconds; less is the jitter of reading two clocks


def _kind(pending: Pending) -> str:
    return f"{pending.event.type} {pending.event.person_id} {pending.event.camera}"


class Cooldown:
    """Its times are dates, which outlast a reboot, and they move with each step of the clock."""

    def __init__(self, seconds: float, bookmark: Bookmark) -> None:
        self._seconds, self._bookmark = seconds, bookmark

    def _boot_date(self) -> float:
        mark, now = self._bookmark, clock.booted_at()
        boot, before = mark.clock
        if boot != clock.boot_id():
            mark.clock = clock.boot_id(), now
        elif abs(now - before) > _STEP:
            mark.cooling = {kind: sent + now - before for kind, sent in mark.cooling.items()}
            mark.clock = boot, now
        return mark.clock[1]

    def thin(self, due: Iterable[Pending]) -> Iterator[Pending]:
        """Those that pass, if each one that passes is sent."""
        booted, cooling = self._boot_date(), dict(self._bookmark.cooling)
        for pending in due:
            kind, when = _kind(pending), booted + pending.happened
            if kind not in cooling or abs(when - cooling[kind]) >= self._seconds:
                cooling[kind] = when
                yield pending

    def start(self, sent: Pending) -> None:
        when = self._boot_date() + sent.happened
        times = {**self._bookmark.cooling, _kind(sent): when}.items()
        self._bookmark.cooling = {kind: then for kind, then in times if when - then < self._seconds}
