"""Events as text for people and for spreadsheets."""

import csv
import io
import json
from collections.abc import Iterable

from pydantic import BaseModel

from .events import Event

__all__ = ["EVENT_COLUMNS", "csv_lines", "csv_table", "describe", "event_cells"]

EVENT_COLUMNS = (
    "seq",
    "time",
    "type",
    "camera",
    "visit",
    "person",
    "person_id",
    "confidence",
    "reason",
    "position",
    "detail",
    "zone",
    "direction",
)


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    lines = io.StringIO()
    csv.writer(lines).writerows(map(_cell, row) for row in rows)
    return lines.getvalue()


def csv_table(model: type[BaseModel], rows: Iterable[BaseModel]) -> str:
    return csv_lines([model.model_fields, *(vars(row).values() for row in rows)])


def event_cells(body: bytes) -> list[object]:
    """From an event's JSON."""
    fields = json.loads(body)
    return [fields[column] for column in EVENT_COLUMNS]


def describe(event: Event) -> str:
    """One line, in local time."""
    who = event.person or (event.reason and f"no name: {event.reason}")
    words = [
        f"{event.seq:>5}  {event.time.astimezone():%Y-%m-%d %H:%M:%S}  {event.type:<18}",
        event.camera,
        who,
        event.confidence and f"({event.confidence:.2%})",
        event.detail,
        event.type in ("visit.ended", "motion.unexplained") and f"visit {event.visit}",
    ]
    return "  ".join(str(word) for word in words if word).rstrip()
