"""What the routes that enrol share. Numba and OpenCV are loaded only once one of them is called."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fastapi import UploadFile
from pydantic import BaseModel

from watchd.child import Orders
from watchd.store.database import Store

if TYPE_CHECKING:
    from watchd.enrolment.enroller import Enroller, Outcome
    from watchd.enrolment.readings import Reading

__all__ = ["Enrolled", "enroller_for", "read_uploads", "result_of"]

_enrolling = threading.Lock()  # each enrolment must see the one before, and photos are large


class Rejection(BaseModel):
    source: str
    reason: str
    forceable: bool = False


class Enrolled(BaseModel):
    name: str
    added: int = 0
    known: int = 0
    rejected: list[Rejection] = []


def result_of(outcome: "Outcome") -> Enrolled:
    rejected = [Rejection(**rejection._asdict()) for rejection in outcome.rejected]
    return Enrolled(name=outcome.name, added=outcome.added, known=outcome.known, rejected=rejected)


@contextmanager
def enroller_for(store: Store, orders: Orders, force: bool = False) -> Iterator["Enroller"]:
    from watchd.enrolment.enroller import Enroller

    with _enrolling:
        yield Enroller(store, orders.config.recognition, force, fetch=False)


def read_uploads(
    enroller: "Enroller", uploads: Sequence[UploadFile], paths: Sequence[str]
) -> list["Reading"]:
    from watchd.enrolment.files import uploaded
    from watchd.enrolment.sources import read_all

    pairs = zip(uploads, paths, strict=True)
    return read_all(enroller, [file for each, path in pairs for file in uploaded(each.file, path)])
