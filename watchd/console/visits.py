"""Past visits, their pictures and clips, and the reports made from them."""

import time
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import FileResponse, StreamingResponse

from watchd import export
from watchd.config.section import Name
from watchd.errors import Missing
from watchd.store import clips, presence, timeline, visits
from watchd.store.database import Store

from .context import Limit, OpenStore, TheOrders, TimeZone, seconds

__all__ = ["router"]

router = APIRouter(tags=["Visits"])

_CSV_COLUMNS = ("camera", "person", "confidence", "reason", "zone", "direction", "id")
Day = Annotated[date, Query(ge=date(1971, 1, 1), le=date(9000, 1, 1))]


async def _selection(
    zone: TimeZone,
    camera: Name | None = None,
    person_id: str | None = None,
    unnamed: bool = False,
    since: datetime | None = None,
    until: datetime | None = None,
) -> timeline.Selection:
    return timeline.Selection(
        camera, person_id, unnamed, seconds(since, zone), seconds(until, zone)
    )


Only = Annotated[timeline.Selection, Depends(_selection)]


def _download(name: str, lines: Iterable[str]) -> Response:
    def marked() -> Iterator[str]:
        yield "\ufeff"  # without it, Excel misreads names that aren't ASCII
        yield from lines

    saving = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(marked(), media_type="text/csv", headers=saving)


@router.get("/visits")
def list_visits(
    store: OpenStore, only: Only, limit: Limit = 50, before: str | None = None
) -> list[timeline.Visit]:
    """Newest first. `before` is the id of the previous page's last visit."""
    return timeline.page(store, only, limit, before)


@router.get("/visits.csv", response_class=Response)
def export_visits(orders: TheOrders, only: Only, zone: TimeZone) -> Response:
    """All that match, with local times."""

    def local(moment: str | None) -> str | None:
        return moment and datetime.fromisoformat(moment).astimezone(zone).isoformat(" ", "seconds")

    def lines() -> Iterator[str]:
        yield export.csv_lines([("started", "ended", *_CSV_COLUMNS)])
        with Store.open(orders.state) as store:
            before = None
            while found := timeline.page(store, only, 2000, before):
                yield export.csv_lines(
                    (local(v.started), local(v.ended), *(getattr(v, c) for c in _CSV_COLUMNS))
                    for v in found
                )
                before = found[-1].id

    return _download("visits.csv", lines())


@router.get("/visits/hours")
def count_visits(store: OpenStore, only: Only, zone: TimeZone) -> list[int]:
    """Visits in each of the day's 24 hours."""
    return timeline.by_hour(store, only, zone)


@router.get("/visits/{visit}/clip", response_class=Response)
def clip(visit: str, store: OpenStore) -> Response:
    """MP4, in the camera's own codec."""
    if (path := clips.covering(store, visit)) is None:
        raise Missing("this visit has no clip")
    return FileResponse(path, media_type="video/mp4")


@router.get("/visits/{visit}/{kind}", response_class=Response)
def picture(visit: str, kind: visits.PictureKind, store: OpenStore) -> Response:
    """JPEG: the whole `snapshot`, or the aligned `face`."""
    return Response(visits.picture(store, visit, kind), media_type="image/jpeg")


@router.get("/presence")
def who_is_in(store: OpenStore, zone: TimeZone) -> list[presence.Present]:
    """Those last seen going in, within a day."""
    return presence.present(store, time.time(), zone)


@router.get("/report")
def report(day: Day, store: OpenStore, zone: TimeZone) -> list[presence.Attendance]:
    """When each person was first and last seen."""
    return presence.attendance(store, day, zone)


@router.get("/report.csv", response_class=Response)
def export_report(day: Day, store: OpenStore, zone: TimeZone) -> Response:
    rows = presence.attendance(store, day, zone)
    return _download(f"report-{day}.csv", [export.csv_table(presence.Attendance, rows)])
