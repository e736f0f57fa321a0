"""The gallery: enrolling, correcting, renaming and merging."""

import threading
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Form, Path, Response, UploadFile
from pydantic import BaseModel

from watchd.config.section import Name
from watchd.errors import Missing, WatchdError
from watchd.events import iso_time
from watchd.store import corrections, people

from .context import OpenStore, TheOrders

__all__ = ["router"]

router = APIRouter(tags=["People"])

_enrolling = threading.Lock()  # each enrolment must see the one before, and photos are large
PhotoId = Annotated[int, Path(ge=0, le=2**62)]


class Person(BaseModel):
    id: str
    name: str
    photos: int
    first_photo: int | None


class Photo(BaseModel):
    id: int
    source: str
    added: str


class Rejection(BaseModel):
    source: str
    reason: str


class Enrolled(BaseModel):
    name: str
    added: int = 0
    known: int = 0
    rejected: list[Rejection] = []


class Named(BaseModel):
    name: Name


class Correction(BaseModel):
    name: Name | None


class Merger(BaseModel):
    into: str


def _rejections(pairs: list[tuple[str, str]]) -> list[Rejection]:
    return [Rejection(source=source, reason=reason) for source, reason in pairs]


@router.get("/people")
def list_people(store: OpenStore) -> list[Person]:
    return [Person(**person._asdict()) for person in people.everyone(store)]


@router.post("/people")
def enrol(
    name: Annotated[Name, Form()],
    photos: list[UploadFile],
    orders: TheOrders,
    store: OpenStore,
    force: Annotated[bool, Form()] = False,
) -> Enrolled:
    """Add photos to a new or enrolled person. `force` skips the checks on who they show."""
    # Numba and OpenCV are loaded only by a console that enrols.
    from watchd.enrolment.enroller import Enroller, Outcome
    from watchd.enrolment.portraits import PortraitFinder

    outcome, portraits = Outcome(name), []
    with _enrolling:
        finder = PortraitFinder()
        for photo in photos:
            source = PurePosixPath(photo.filename or "photo").name[:200]
            try:
                portraits.append(finder.from_photo(photo.file.read(), source))
            except WatchdError as error:
                outcome.rejected.append((source, str(error)))
        Enroller(store, orders.config.recognition, force, fetch=False).add(portraits, outcome)
    rejected = _rejections(outcome.rejected)
    return Enrolled(name=name, added=outcome.added, known=outcome.known, rejected=rejected)


@router.put("/visits/{visit}/person")
def correct(visit: str, said: Correction, orders: TheOrders, store: OpenStore) -> Enrolled:
    """Say who a visit was, and enrol its face if that passes the checks. Null is nobody."""
    from watchd.enrolment.enroller import Enroller

    with _enrolling:
        enroller = Enroller(store, orders.config.recognition, fetch=False)
        if said.name is None:
            enroller.withdraw_visit(visit)
            corrections.correct(store, visit, None)
            return Enrolled(name="")
        outcome = enroller.from_visit(said.name, visit)
    if people.find(store, said.name) is None:
        raise WatchdError(outcome.rejected[0][1])
    rejected = _rejections(outcome.rejected)
    return Enrolled(name=said.name, added=outcome.added, known=outcome.known, rejected=rejected)


@router.patch("/people/{person}", status_code=204)
def rename(person: str, new: Named, store: OpenStore) -> None:
    people.rename(store, people.name_of(store, person), new.name)


@router.post("/people/{person}/merge", status_code=204)
def merge(person: str, merger: Merger, store: OpenStore) -> None:
    """Give this person's photos and history to the one with the id `into`."""
    people.merge(store, people.name_of(store, person), people.name_of(store, merger.into))


@router.get("/people/{person}/photos")
def list_photos(person: str, store: OpenStore) -> list[Photo]:
    people.name_of(store, person)
    found = people.photos_of(store, person)
    return [Photo(id=photo.id, source=photo.source, added=iso_time(photo.added)) for photo in found]


@router.delete("/people/{person}/photos/{photo}", status_code=204)
def remove_photo(person: str, photo: PhotoId, store: OpenStore) -> None:
    people.remove_photo(store, people.name_of(store, person), photo)


@router.get("/photos/{photo}", response_class=Response)
def crop(photo: PhotoId, store: OpenStore) -> Response:
    """PNG: the aligned face, which is all that is kept of a photo."""
    if (image := people.crop_of(store, photo)) is None:
        raise Missing("there is no such photo")
    return Response(image, media_type="image/png")
