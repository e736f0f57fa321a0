"""What every table of the config shares: known keys, names, paths and secrets."""

import difflib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, model_validator

from watchd import paths, urls
from watchd.errors import WatchdError
from watchd.text import clean_name

__all__ = ["File", "Login", "Name", "Section", "WithSecret", "beside_config", "checked"]


def _apply(check: Callable[[str], str | None], value: str) -> str:
    """Pydantic adds the key to a ValueError only."""
    try:
        return check(value) or value
    except WatchdError as error:
        raise ValueError(str(error)) from None


def checked(check: Callable[[str], str | None]) -> AfterValidator:
    return AfterValidator(partial(_apply, check))


def beside_config(path: str | Path, info: ValidationInfo) -> Path:
    path = os.path.expanduser(_apply(urls.check_path, str(path)))
    return Path((info.context or {}).get("folder", "."), path).absolute()


def _existing(path: Path, info: ValidationInfo) -> Path:
    path = beside_config(path, info)
    # A child validates its orders without a context, and must not die of a file gone since.
    if info.context and not os.path.isfile(path):
        raise ValueError(f"{path}: no such file")
    return path


Name = Annotated[str, checked(clean_name)]
File = Annotated[Path, AfterValidator(_existing)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        coerce_numbers_to_str=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(key[:50], cls.model_fields, 1, 0)[0]
                shown = urls.public(key)
                raise ValueError(f"unknown key {shown!r}; the nearest valid one is {nearest!r}")
        return table


class WithSecret(Section):
    """The secret named `secret_key` may come from `KEY_file` or from a systemd credential."""

    secret_key: ClassVar[str]
    credential: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_secret(cls, table: Any, info: ValidationInfo) -> Any:
        """Files are read once, by the process that loads the config."""
        if not isinstance(table, dict):
            return table
        key = cls.secret_key
        given = [form for form in (key, f"{key}_file", "credential") if table.get(form)]
        if len(given) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}")
        if given in ([], [key]):
            return table
        name = _apply(urls.check_path, str(table[given[0]]))
        folder = (info.context or {}).get("credentials")
        path = (
            paths.credential(name, folder) if given == ["credential"] else beside_config(name, info)
        )
        try:
            secret = path.read_text("utf-8-sig").strip("\r\n")
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "it isn't UTF-8 text")
            if given == ["credential"] and isinstance(error, FileNotFoundError):
                cause += f"; put it in {paths.SERVICE_CREDENTIALS} and install the service again"
            raise ValueError(f"{given[0]}: can't read {path}: {cause}") from None
        return {**table, key: secret, given[0]: None}


class Login(WithSecret):
    secret_key = "password"
    username: str | None = None
    password: str | None = Field(default=None, repr=False)
    password_file: str | None = None
