"""Where events are delivered: an MQTT broker and webhooks."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from watchd import urls
from watchd.errors import WatchdError
from watchd.events import TYPE_FILTERS

from .section import Login, Name, WithSecret, beside_config, checked

__all__ = ["Mqtt", "Webhook"]

Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+(/[A-Za-z0-9_-]+)*$", max_length=100)]
# It need not exist: a bad one stops its own outlet, and not the daemon.
CaFile = Annotated[Path, AfterValidator(beside_config)]


class Mqtt(Login):
    host: str = Field(pattern=r"^[^/@\s]+$")
    port: int | None = Field(default=None, ge=1, le=65535)
    tls: bool = False
    ca_file: CaFile | None = None
    prefix: Topic = "watchd"
    discovery: bool = True
    discovery_prefix: Topic = "homeassistant"

    @property
    def encrypted(self) -> bool:
        return self.tls or self.ca_file is not None

    @property
    def host_and_port(self) -> tuple[str, int]:
        return self.host.strip("[]"), self.port or (8883 if self.encrypted else 1883)

    @property
    def address(self) -> str:
        host, port = self.host_and_port
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _web_address(url: str) -> None:
    if not url.lower().startswith(("http://", "https://")):
        raise WatchdError("write it as https://HOST/PATH")
    urls.check_source(url)


def _event_type(kind: str) -> str:
    if kind not in TYPE_FILTERS:
        raise ValueError(f"no event has the type {kind!r}; they are {', '.join(TYPE_FILTERS)}")
    return kind


def _minutes(hours: str) -> tuple[int, int]:
    clock = r"\s*([01]?\d|2[0-4]):([0-5]\d)\s*"
    if not (found := re.fullmatch(f"{clock}[-\N{EN DASH}]{clock}", hours)):
        raise ValueError("write it as 22:00-06:00")
    return 60 * int(found[1]) + int(found[2]), 60 * int(found[3]) + int(found[4])


def _hours(hours: str) -> str:
    if len(set(_minutes(hours))) == 1:
        raise ValueError("it starts when it ends: leave it out for the whole day")
    return hours


class Webhook(WithSecret):
    secret_key = "secret"
    url: Annotated[str, AfterValidator(str.strip), checked(_web_address)] = Field(repr=False)
    format: Literal["json", "ntfy"] = "json"
    secret: str | None = Field(default=None, repr=False)
    secret_file: str | None = None
    ca_file: CaFile | None = None
    types: list[Annotated[str, AfterValidator(_event_type)]] = []
    cameras: list[Name] = []
    people: list[Name] = []
    strangers: bool = False
    hours: Annotated[str, AfterValidator(_hours)] | None = None
    cooldown: float = Field(default=0, ge=0, le=86400 * 365)
    timeout: float = Field(default=10, gt=0, le=120)

    @model_validator(mode="after")
    def _usable_token(self) -> Self:
        if self.format == "ntfy" and self.secret and not re.fullmatch(r"[!-~]+", self.secret):
            raise ValueError("an ntfy token is ASCII with no spaces")
        return self

    def is_on_at(self, local: datetime) -> bool:
        if self.hours is None:
            return True
        (start, end), minute = _minutes(self.hours), 60 * local.hour + local.minute
        return start <= minute < end if start < end else not end <= minute < start
