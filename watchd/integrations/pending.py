"""An event on its way out."""

import json
import secrets
from datetime import UTC, datetime
from typing import NamedTuple

from watchd import clock
from watchd.events import Event

__all__ = ["Pending", "is_unnamed", "make_test"]

_LATE_AFTER = 5.0
# These are dated earlier than they can be known: by the last sight, or the most movement.
_KNOWN_AFTER = {"visit.ended": 4.0, "motion.unexplained": 32.0}


class Pending(NamedTuple):
    event: Event
    happened: float  # as an uptime, which no step of the wall clock moves

    @property
    def late(self) -> bool:
        return clock.uptime() - self.happened > _LATE_AFTER + _KNOWN_AFTER.get(self.event.type, 0)

    def body(self) -> bytes:
        return json.dumps({**self.event.model_dump(mode="json"), "late": self.late}).encode()


def is_unnamed(event: Event) -> bool:
    """The final word on a visitor who got no name."""
    return event.type == "visit.ended" and event.reason not in (None, "forgotten")


def make_test() -> Pending:
    """From a store of its own, so that no receiver takes it for a repeat or for its new place."""
    event = Event(
        store=f"test-{secrets.token_hex(8)}",
        seq=0,
        time=datetime.now(UTC),
        type="test",
        detail="A test from `watchd doctor --send`. Nobody is at the door.",
    )
    return Pending(event, clock.uptime())
