"""What routes are handed: the daemon's orders, the store, and the caller's time zone."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from fastapi import Depends, Query, Request

from watchd.child import Orders
from watchd.errors import WatchdError
from watchd.store.database import Store

__all__ = ["Limit", "OpenStore", "TheOrders", "TimeZone", "seconds"]


async def _orders(request: Request) -> Orders:
    orders: Orders = request.app.state.orders()
    return orders


TheOrders = Annotated[Orders, Depends(_orders)]


def _store(orders: TheOrders) -> Iterator[Store]:
    with Store.open(orders.state) as store:
        yield store


async def _zone(
    tz: Annotated[str, Query(max_length=64, description="Such as Europe/Paris.")] = "UTC",
) -> tzinfo:
    try:
        return ZoneInfo(tz)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise WatchdError(f"unknown time zone {tz!r}") from None


def seconds(moment: datetime | None, zone: tzinfo) -> float | None:
    """A time without an offset is in the caller's zone."""
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp() if moment else None


OpenStore = Annotated[Store, Depends(_store)]
TimeZone = Annotated[tzinfo, Depends(_zone)]
Limit = Annotated[int, Query(ge=1, le=2000)]
