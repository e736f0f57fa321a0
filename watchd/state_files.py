"""The small JSON files beside the store, such as the keys, the accounts and the bookmarks."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from .errors import Damaged

__all__ = ["load"]

Model = TypeVar("Model", bound=BaseModel)


def load(path: Path, model: type[Model], remedy: str) -> Model | None:
    """None if there is no such file."""
    try:
        return model.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        pass
    # Outside the handler: pydantic's error quotes the file, which may hold a secret.
    raise Damaged(f"{path} is damaged: {remedy}")
