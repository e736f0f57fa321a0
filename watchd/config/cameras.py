"""Cameras and their zones."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from watchd import urls
from watchd.text import clean_name

from .section import Login, Name, Section, beside_config, checked

__all__ = ["Camera", "Direction", "Layout", "Zone", "cameras_from"]

Direction = Literal["in", "out"]
Share = Annotated[float, Field(ge=0, le=1)]
Source = Annotated[str, AfterValidator(str.strip), checked(urls.check_source)]


class Zone(Section):
    """Corners are shares of the picture's width and height, so they outlast a change of size."""

    points: list[tuple[Share, Share]] = Field(min_length=3, max_length=100)
    ignore: bool = False
    direction: Direction | None = None


class Layout(Section):
    """Where a camera looks, and which way its visitors are going."""

    direction: Direction | None = None
    zones: dict[Name, Zone] = Field(default={}, max_length=50)

    def under(self, drawn: "Layout") -> "Layout":
        """With what was drawn in the console laid over it."""
        return Layout.model_construct(
            direction=drawn.direction or self.direction, zones=self.zones | drawn.zones
        )


class Camera(Login, Layout):
    url: Source = Field(repr=False)
    substream: Source | None = Field(default=None, repr=False)
    min_face: int = Field(default=40, ge=20, le=2000)
    verify_tls: bool = True
    loop: bool = False

    @field_validator("url")
    @classmethod
    def _file_beside_config(cls, url: str, info: ValidationInfo) -> str:
        return str(beside_config(url, info)) if urls.kind_of(url) == "file" else url

    @model_validator(mode="after")
    def _fitting_options(self) -> Self:
        if self.substream and {self.kind, urls.kind_of(self.substream)} != {"network"}:
            raise ValueError("substream needs both itself and `url` to be network streams")
        if self.loop and self.kind != "file":
            raise ValueError("loop is for a file")
        return self

    @property
    def kind(self) -> urls.Kind:
        return urls.kind_of(self.url)

    @property
    def live(self) -> bool:
        """Whether it sets its own pace and never ends."""
        return self.loop or self.kind != "file"

    @property
    def second(self) -> "Camera | None":
        """The substream as a camera of its own, under the same login."""
        if self.substream is None:
            return None
        _, user, password = urls.split_login(self.url)
        if any(urls.split_login(self.substream)[1:]):
            user = password = ""
        login = {"username": self.username or user, "password": self.password or password}
        return self.model_copy(update={"url": self.substream, "substream": None, **login})


def cameras_from(sources: list[str]) -> dict[str, Camera]:
    """Cameras for sources given on the command line, named after their file, host or device."""
    cameras: dict[str, Camera] = {}
    for source in sources:
        urls.check_source(source.strip())
        camera = Camera(url=source)
        if camera.kind == "network":
            stem = urlsplit(urls.public(camera.url)).hostname or "camera"
        else:
            stem = f"video{source}" if source.isdecimal() else Path(source).stem
        name = stem = clean_name(os.fsencode(stem[:100]).decode(errors="replace") or "camera")
        repeats = 1
        while name in cameras:
            repeats += 1
            name = f"{stem}-{repeats}"
        cameras[name] = camera
    return cameras
