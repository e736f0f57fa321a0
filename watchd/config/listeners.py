"""What watchd listens on: the feed, the hub for nodes, and the console."""

import ipaddress
import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, IPvAnyAddress, field_validator, model_validator

from .section import File, Section

__all__ = ["Console", "Feed", "Hub", "is_loopback"]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tcp(endpoint: str) -> str:
    try:
        parts = urlsplit(endpoint)
        valid = parts.scheme == "tcp" and parts.hostname and 0 < (parts.port or 0) < 65535
    except ValueError:  # its text quotes the URL
        valid = False
    if not valid or "@" in endpoint:
        raise ValueError("write it as tcp://ADDRESS:PORT")
    return endpoint.replace("://localhost:", "://127.0.0.1:")


def _host(host: str) -> str:
    try:
        valid = re.fullmatch(rb"[\w.:%-]+", host.encode("idna"))
    except UnicodeError:
        valid = None
    if not valid:
        raise ValueError("write a name or an address alone, such as 127.0.0.1 or ::1")
    return host


class Feed(Section):
    endpoint: str | None = None

    @field_validator("endpoint")
    @classmethod
    def _bindable(cls, endpoint: str | None) -> str | None:
        if endpoint is None or not endpoint.startswith("ipc:"):
            return endpoint and _tcp(endpoint)
        if not endpoint.startswith("ipc:///") or len(endpoint.encode()) >= 100:
            raise ValueError("write it as ipc:///PATH, under 100 bytes")
        return endpoint

    @property
    def beyond_loopback(self) -> bool:
        if not self.endpoint or self.endpoint.startswith("ipc:"):
            return False
        return not is_loopback(urlsplit(self.endpoint).hostname or "")


class Hub(Section):
    endpoint: Annotated[str, AfterValidator(_tcp)]


class Console(Section):
    enabled: bool = True
    host: Annotated[str, AfterValidator(_host)] = "127.0.0.1"
    port: int = Field(default=8570, ge=1, le=65535)
    url: str | None = Field(default=None, pattern=r"^https://[^/?#@\s]+/?$")
    certificate: File | None = None
    key: File | None = None
    proxy: IPvAnyAddress | None = None

    @model_validator(mode="after")
    def _encrypted(self) -> Self:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("give both `certificate` and `key`")
        if not (is_loopback(self.host) or self.certificate or self.proxy):
            raise ValueError(
                "beyond loopback it needs TLS (`certificate` and `key`) or a reverse `proxy`"
            )
        if not self.url and (self.proxy or not is_loopback(self.host)):
            raise ValueError("give the `url` that browsers will use, such as https://doors.example")
        return self

    @property
    def address(self) -> str:
        """Where a browser finds it."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        scheme = "https" if self.certificate else "http"
        return (self.url or f"{scheme}://{host}:{self.port}").rstrip("/")
