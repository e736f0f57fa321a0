"""Where the feed is, and the requests that its second socket answers."""

import socket
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from watchd import paths
from watchd.errors import WatchdError

__all__ = [
    "MAX_REQUEST",
    "PAGE",
    "Page",
    "Request",
    "local_endpoint",
    "needs_ipv6",
    "request_endpoint",
]

MAX_REQUEST = 4096  # bytes
PAGE = 2000  # events


class Request(BaseModel):
    type: Literal["replay", "status"]
    after: int | None = Field(default=None, ge=0, lt=1 << 63)  # None asks where the log ends
    id: int = 0  # comes back in the reply


class Page(BaseModel):
    """The first frame of a replay; the second holds its events as JSON Lines."""

    id: int
    store: str
    since: int
    expired: int
    last: int


def local_endpoint(state: Path | None = None) -> str:
    """The daemon always publishes here, whatever else its config adds."""
    return paths.socket_address(state or paths.state_dir(), "feed")


def needs_ipv6(endpoint: str) -> bool:
    """ZeroMQ dials one address of one family. IPv4 comes first, since hubs listen on 0.0.0.0."""
    if "[" in endpoint or not endpoint.startswith("tcp://"):
        return "[" in endpoint
    try:
        found = socket.getaddrinfo(endpoint.removeprefix("tcp://").rpartition(":")[0], None)
    except (OSError, UnicodeError):
        return False
    return all(family == socket.AF_INET6 for family, *_ in found)


def request_endpoint(endpoint: str) -> str:
    """The next port, or the same path with `.requests`."""
    if endpoint.startswith("ipc://"):
        return f"{endpoint}.requests"
    address, _, port = endpoint.rpartition(":")
    if not (address.startswith("tcp://") and port.isdecimal()):
        raise WatchdError(f"bad endpoint {endpoint!r}: write tcp://HOST:PORT or ipc://PATH")
    return f"{address}:{int(port) + 1}"
