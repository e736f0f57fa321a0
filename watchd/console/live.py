"""What is happening now: status, events as they come, live pictures, and zones."""

import asyncio
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from watchd.config import Layout
from watchd.config.section import Name
from watchd.errors import Missing
from watchd.events import Event
from watchd.feed.client import local_status, subscribe_async
from watchd.feed.protocol import local_endpoint
from watchd.health import Status
from watchd.previews import Picture, fetch_picture
from watchd.store import history, layouts, people
from watchd.store.database import Store

from .context import Limit, OpenStore, TheOrders, TimeZone, seconds

__all__ = ["Bell", "router", "status"]

router = APIRouter(tags=["Live"])


class Bell:
    """Wakes the requests that wait for an event."""

    def __init__(self) -> None:
        self.next = asyncio.Event()

    async def follow(self, state: Path) -> None:
        with subscribe_async(local_endpoint(state)) as feed:
            async for _ in feed:
                rung, self.next = self.next, asyncio.Event()
                rung.set()


class Zones(BaseModel):
    configured: Layout
    drawn: Layout


@router.get("/status")
def status(orders: TheOrders) -> Status:
    """As `watchd status --json`."""
    if (report := local_status(orders.state)) is None:
        raise HTTPException(503, "the recogniser doesn't answer: it may be restarting")
    return report


@router.get("/events", response_model=list[Event])
async def events(
    request: Request,
    orders: TheOrders,
    zone: TimeZone,
    after: Annotated[int, Query(ge=0, le=2**62, description="The last seq already read.")] = 0,
    limit: Limit = 500,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait if none.")] = 0,
    camera: Name | None = None,
    person: Name | None = None,
    kind: Annotated[str | None, Query(alias="type")] = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Response:
    """Stored events, oldest first."""
    times = seconds(since, zone), seconds(until, zone)

    def read() -> list[history.Row]:
        with Store.open(orders.state) as store:
            person_id = person and (people.resolve(store, person) or "")
            return history.read(
                store, after, limit, history.Filter(camera, person_id, kind, *times)
            )

    rung = request.app.state.bell.next
    rows = await run_in_threadpool(read)
    with suppress(TimeoutError):
        async with asyncio.timeout(wait):
            while wait and not rows:
                await rung.wait()
                rung = request.app.state.bell.next
                rows = await run_in_threadpool(read)
    return Response(b"[%s]" % b",".join(row[2] for row in rows), media_type="application/json")


@router.get("/preview")
def preview(camera: Name, orders: TheOrders, store: OpenStore) -> Picture:
    """The camera's latest picture and its faces. Asking keeps pictures coming for 3 s."""
    picture = fetch_picture(orders.state, camera)
    for face in picture.faces:
        with suppress(Missing):
            face.person = face.person_id and people.name_of(store, face.person_id)
    return picture


@router.get("/zones")
def zones(camera: Name, orders: TheOrders, store: OpenStore) -> Zones:
    """Those of the config, and those drawn, which win."""
    configured = Layout().under(orders.config.cameras.get(camera, Layout()))
    return Zones(configured=configured, drawn=layouts.drawn(store).get(camera, Layout()))


@router.put("/zones", status_code=204)
def draw_zones(camera: Name, layout: Layout, orders: TheOrders, store: OpenStore) -> None:
    """Replace the drawn zones and direction."""
    if camera not in orders.config.cameras and camera not in status(orders).cameras:
        raise Missing(f"there is no camera {camera!r}")
    layouts.save(store, camera, layout)
