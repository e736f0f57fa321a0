"""Events as text for people and for spreadsheets."""

import csv
import io
from collections.abc import Iterable

from .events import Event

__all__ = ["EVENT_COLUMNS", "csv_line", "describe", "event_cells"]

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
)


def csv_line(cells: Iterable[object]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}"
        if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        else cell
        for cell in cells
    )
    return line.getvalue()


def event_cells(event: Event) -> list[object]:
    fields = event.model_dump(mode="json")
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
