"""Where the feed is, and the requests that its second socket answers."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from watchd import paths
from watchd.errors import WatchdError

__all__ = ["MAX_REQUEST", "PAGE", "Page", "Request", "local_endpoint", "request_endpoint"]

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


def request_endpoint(endpoint: str) -> str:
    """The next port, or the same path with `.requests`."""
    if endpoint.startswith("ipc://"):
        return f"{endpoint}.requests"
    address, _, port = endpoint.rpartition(":")
    if not (address.startswith("tcp://") and port.isdecimal()):
        raise WatchdError(f"bad endpoint {endpoint!r}: write tcp://HOST:PORT or ipc://PATH")
    return f"{address}:{int(port) + 1}"
