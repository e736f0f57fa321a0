"""The words of a phone's notification, as a query: a header would take ASCII only."""

import textwrap
from collections import Counter
from collections.abc import Sequence

from watchd.events import Event

from .pending import Pending, is_unnamed

__all__ = ["notification", "summary"]

_HEADLINES = {
    "motion.unexplained": "Someone came and showed no face",
    "visit.started": "Someone is here",
    "test": "A test from watchd",
}
_LONGEST_SUMMARY = 500  # characters


def _title(event: Event) -> str:
    unnamed = is_unnamed(event) and f"A visitor with no name ({event.reason})".replace("_", " ")
    return event.person or unnamed or _HEADLINES.get(event.type, event.type)


def _when(event: Event) -> str:
    return f"{event.time.astimezone():%a %H:%M}"


def notification(pending: Pending) -> dict[str, str]:
    event = pending.event
    when = _when(event) + (" (delivered late)" if pending.late else "")
    return {"title": _title(event), "message": ", ".join(filter(None, (event.camera, when)))}


def summary(batch: Sequence[Pending]) -> dict[str, str]:
    events = [pending.event for pending in sorted(batch, key=lambda pending: pending.happened)]
    counts = Counter(" at ".join(filter(None, (_title(e), e.camera))) for e in events)
    lines = "; ".join(f"{what} ({count})" for what, count in counts.most_common())
    message = f"{_when(events[0])} to {_when(events[-1])} (delivered late): {lines}"
    return {
        "title": f"{len(events)} missed notifications",
        "message": textwrap.shorten(message, _LONGEST_SUMMARY),
    }
