"""What the feed carries."""

import os
from datetime import UTC, datetime
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, field_serializer

__all__ = [
    "TYPE_FILTERS",
    "VERSION",
    "Box",
    "Event",
    "Reason",
    "StoredType",
    "iso_time",
    "new_visit_id",
]

VERSION = 1

StoredType = Literal[
    "visit.started",
    "visit.identified",
    "visit.ended",
    "visit.corrected",
    "motion.unexplained",
    "camera.online",
    "camera.offline",
    "camera.obscured",
    "person.enrolled",
    "person.renamed",
    "person.merged",
    "person.forgotten",
]
# A filter is a whole type, or the part before its dot.
TYPE_FILTERS = ("visit", "motion", "camera", "person", *get_args(StoredType))
Reason = Literal[
    "stranger", "uncertain", "too_small", "blurred", "too_dark", "turned_away", "nobody_enrolled"
]
Box = tuple[int, int, int, int]


class Event(BaseModel):
    """`type` and `reason` are plain strings, so that a client outlives additions to either."""

    model_config = ConfigDict(frozen=True)

    version: int = VERSION
    store: str
    seq: int
    time: datetime
    type: str
    camera: str | None = None
    visit: str | None = None
    person: str | None = None
    person_id: str | None = None
    confidence: float | None = None
    reason: str | None = None
    box: Box | None = None
    position: float | None = None
    detail: str | None = None
    zone: str | None = None
    direction: str | None = None

    @field_serializer("time", when_used="json")
    def _milliseconds(self, time: datetime) -> str:
        return iso_time(time.timestamp())


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def new_visit_id(seconds: float | None = None) -> str:
    """A ULID: it sorts by time, and machines can make them without asking one another."""
    seconds = datetime.now(UTC).timestamp() if seconds is None else seconds
    value = int(seconds * 1000) << 80 | int.from_bytes(os.urandom(10))
    return "".join(
        "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[value >> bit & 31] for bit in range(125, -1, -5)
    )
