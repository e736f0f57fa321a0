"""Enrolling a folder or a zip, which comes in several requests and is judged as a whole."""

import secrets
import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel

from watchd.config.section import Name
from watchd.errors import Missing, WatchdError

from .context import OpenStore, TheOrders
from .enrolling import Enrolled, enroller_for, read_uploads, result_of

if TYPE_CHECKING:
    from watchd.enrolment.readings import Reading

__all__ = ["router"]

router = APIRouter()

_LIFETIME = 1800.0  # seconds after its last use for which an import's faces stay in memory


@dataclass
class _Import:
    readings: list["Reading"] = field(default_factory=list)
    describer: str | None = None
    expiry: threading.Timer | None = None


_imports: dict[str, _Import] = {}


class Started(BaseModel):
    id: str


class Finish(BaseModel):
    name: Name | None = None
    only: list[str] | None = None
    force: bool = False


def _use(import_id: str) -> _Import:
    if (held := _imports.get(import_id)) is None:
        raise Missing("that upload has expired: choose the photos again")
    if held.expiry:
        held.expiry.cancel()
    held.expiry = threading.Timer(_LIFETIME, drop_import, [import_id])
    held.expiry.daemon = True
    held.expiry.start()
    return held


def _require_describer(held: _Import, key: str) -> None:
    held.describer = held.describer or key
    if held.describer != key:
        raise WatchdError("the describer changed during the upload: choose the photos again")


@router.post("/imports")
def start_import() -> Started:
    """Send the files with `PUT /people`, and then finish it."""
    import_id = secrets.token_hex(16)
    _imports[import_id] = _Import()
    _use(import_id)
    return Started(id=import_id)


@router.put("/people", status_code=204)
def add_to_import(
    import_id: Annotated[str, Form()],
    photos: list[UploadFile],
    paths: Annotated[list[str], Form()],
    orders: TheOrders,
    store: OpenStore,
) -> None:
    """Read photos or zips into an import, each with its path. Nothing is stored yet."""
    from watchd.photos import is_litter

    if len(paths) != len(photos):
        raise WatchdError("give one path for each photo")
    held = _use(import_id)
    with enroller_for(store, orders) as enroller:
        _require_describer(held, enroller.choice.describer.key)
        readings = read_uploads(enroller, photos, paths)
        held.readings += [each for each in readings if not any(map(is_litter, each.path))]


@router.post("/imports/{import_id}")
def finish_import(
    import_id: str, finish: Finish, orders: TheOrders, store: OpenStore
) -> list[Enrolled]:
    """Enrol the people found, or all as `name`. `only` picks files by their `source`."""
    from watchd.enrolment.readings import below_common_folder

    held, only = _use(import_id), set(finish.only or ())
    readings = [each for each in held.readings if finish.only is None or each.shown in only]
    if not readings:
        raise WatchdError("there are no photos in what you chose")
    with enroller_for(store, orders, finish.force) as enroller:
        _require_describer(held, enroller.choice.describer.key)
        if finish.name:
            return [result_of(enroller.add(finish.name, readings))]
        return [result_of(each) for each in enroller.add_tree(below_common_folder(readings))]


@router.delete("/imports/{import_id}", status_code=204)
def drop_import(import_id: str) -> None:
    """Let go of what was read. Whoever was enrolled stays."""
    if (held := _imports.pop(import_id, None)) and held.expiry:
        held.expiry.cancel()
