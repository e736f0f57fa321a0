"""Forgetting a person."""

from fastapi import APIRouter

from watchd.store import erasure, people

from .context import OpenStore

__all__ = ["router"]

router = APIRouter(tags=["People"])


@router.delete("/people/{person}", status_code=204)
def forget(person: str, store: OpenStore) -> None:
    """As `watchd forget`."""
    erasure.forget(store, people.name_of(store, person))
