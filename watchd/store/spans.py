"""When a visit was in view, in steady time, and whose pictures may therefore show it."""

import json
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from .database import Store

__all__ = [
    "MARGIN",
    "Coverage",
    "Span",
    "has_visit",
    "last_known",
    "near_erased",
    "of_visits",
    "pictured",
]

MARGIN = 10.0  # seconds round a visit in which another's picture may show the person


class Span(NamedTuple):
    camera: str
    start: float
    end: float


def _last_seq(store: Store, visit: str) -> int:
    query = "SELECT max(seq) FROM events WHERE visit = ? AND type != 'visit.corrected'"
    return store.value(query, visit) or 0


def last_known(store: Store, visit: str, camera: str) -> float | None:
    """Of a visit that hasn't ended: it was still open when its camera last reported anyone."""
    own, since = _last_seq(store, visit), store.value("SELECT since FROM meta")
    known: float | None = store.value(
        "SELECT max(time - skew) FROM events WHERE seq BETWEEN ? AND ? AND camera = ?"
        " AND +visit NOT NULL AND type != 'visit.corrected'",
        own,
        (since if own <= since else 1 << 62) if own else 0,  # a restore cut it off
        camera,
    )
    return known


def of_visits(store: Store, visits: Iterable[str]) -> dict[str, Span]:
    """One that is still open has no end, unless a restore cut it off."""
    found, since = {}, store.value("SELECT since FROM meta")
    for visit, camera, start, end in store.rows(
        "SELECT id, camera, started - skew, ended - skew FROM visits"
        " WHERE id IN (SELECT value FROM json_each(?))",
        json.dumps(list(visits)),
    ):
        if end is None:
            cut_off = _last_seq(store, visit) <= since
            end = (last_known(store, visit, camera) or start) if cut_off else math.inf
        found[visit] = Span(camera, start, end)
    return found


def pictured(store: Store) -> dict[str, Span]:
    """Of each visit that has pictures."""
    return of_visits(store, (row[0] for row in store.rows("SELECT DISTINCT visit FROM pictures")))


class Coverage:
    """The times at which any of some visits was in view, with a margin either side."""

    def __init__(self, spans: Iterable[Span], after: float = MARGIN) -> None:
        by_camera: dict[str, list[Span]] = defaultdict(list)
        for span in sorted(spans):
            by_camera[span.camera].append(span)
        self._starts = {c: [s.start - MARGIN for s in own] for c, own in by_camera.items()}
        self._reaches = {
            c: list(accumulate((s.end + after for s in own), max)) for c, own in by_camera.items()
        }

    def overlaps(self, span: Span) -> bool:
        begun = bisect_right(self._starts.get(span.camera, []), span.end)
        return begun > 0 and self._reaches[span.camera][begun - 1] >= span.start


def has_visit(store: Store, span: Span) -> bool:
    return bool(
        store.value(
            "SELECT 1 FROM visits NOT INDEXED WHERE camera = ?1 AND started - skew <= ?3"
            " AND coalesce(ended - skew >= ?2, 1) ORDER BY rowid DESC LIMIT 1",
            *span,
        )
    )


def near_erased(store: Store, span: Span) -> bool:
    """Whether a picture from this span may show someone who has been forgotten."""
    erased = "SELECT 1 FROM visits INDEXED BY visits_erased WHERE erased AND camera = ?1"
    return bool(
        store.value(
            f"{erased} AND ended - skew >= ?2 AND started - skew <= ?3 UNION ALL"
            f" {erased} AND ended - skew IS NULL AND started - skew <= ?3 LIMIT 1",
            span.camera,
            span.start - MARGIN,
            span.end + MARGIN,
        )
    )
