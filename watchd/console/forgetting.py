"""Forgetting a person, and saying first what will go."""

import threading

from fastapi import APIRouter

from watchd.child import Orders
from watchd.store import forgetting, people
from watchd.store.database import Store

from .context import OpenStore, TheOrders

__all__ = ["router"]

router = APIRouter(tags=["People"])

_searching = threading.Lock()
_latest: dict[object, forgetting.Search] = {}  # so that an erasure reuses its preview's work


def _search(store: Store, person: str, orders: Orders) -> forgetting.Search:
    from watchd.enrolment.face_search import FaceSearch  # OpenCV, which most consoles do without

    people.name_of(store, person)
    settings = orders.config.recognition
    key = person, people.gallery_version(store), settings
    if key not in _latest:
        _latest.clear()
        _latest[key] = FaceSearch(settings)
    return _latest[key]


@router.get("/people/{person}/erasure")
def preview(person: str, orders: TheOrders, store: OpenStore) -> forgetting.Tally:
    """What forgetting them would erase. It searches the unnamed visits, which may take a while."""
    with _searching:
        return forgetting.preview(store, person, _search(store, person, orders))


@router.delete("/people/{person}", status_code=204)
def forget(person: str, orders: TheOrders, store: OpenStore) -> None:
    """As `watchd forget`."""
    with _searching:
        forgetting.forget(store, person, _search(store, person, orders))
        _latest.clear()
