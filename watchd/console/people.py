"""The gallery: enrolling, correcting, renaming and merging."""

from typing import Annotated

from fastapi import APIRouter, Form, Path, Response, UploadFile
from pydantic import BaseModel

from watchd.config.section import Name
from watchd.errors import Missing
from watchd.events import iso_time
from watchd.store import people

from . import imports
from .context import OpenStore, TheOrders
from .enrolling import Enrolled, enroller_for, read_uploads, result_of

__all__ = ["router"]

router = APIRouter(tags=["People"])
router.include_router(imports.router)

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


class Named(BaseModel):
    name: Name


class Correction(BaseModel):
    name: Name | None
    force: bool = False


class Merger(BaseModel):
    into: str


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
    with enroller_for(store, orders, force) as enroller:
        paths = [photo.filename or "photo" for photo in photos]
        return result_of(enroller.add(name, read_uploads(enroller, photos, paths)))


@router.put("/visits/{visit}/person")
def correct(visit: str, said: Correction, orders: TheOrders, store: OpenStore) -> Enrolled:
    """Say who a visit was, and enrol its face if that passes the checks. Null is nobody."""
    with enroller_for(store, orders, said.force) as enroller:
        return result_of(enroller.correct(visit, said.name))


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
