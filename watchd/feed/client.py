"""Reading the feed from Python."""

import os
import time
from pathlib import Path
from typing import Any, Self

import zmq

from watchd.errors import WatchdError
from watchd.events import Event
from watchd.health import Status
from watchd.troubles import read_troubles

from .cursor import Cursor
from .keys import use_key
from .protocol import Request, local_endpoint, needs_ipv6, request_endpoint

__all__ = [
    "AsyncSubscription",
    "Subscription",
    "fetch_status",
    "local_status",
    "subscribe",
    "subscribe_async",
]


def _connect(kind: int, endpoint: str, key: str | Path | None) -> zmq.Socket[bytes]:
    if endpoint.startswith("ipc://"):
        # ZeroMQ would give no error, and no events.
        path = Path(endpoint.removeprefix("ipc://"))
        needs = ((path.parent, os.X_OK), (path, os.W_OK))
        if any(os.path.exists(part) and not os.access(part, mode) for part, mode in needs):
            raise WatchdError(f"no permission to use {path}: use sudo, or a TCP feed endpoint")
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.linger, socket.reconnect_ivl, socket.ipv6 = 0, 50, needs_ipv6(endpoint)
    # A peer that vanishes without closing the connection is noticed, and dialled again.
    socket.tcp_keepalive, socket.tcp_keepalive_idle = 1, 5
    socket.tcp_keepalive_intvl, socket.tcp_keepalive_cnt = 2, 3
    if kind == zmq.DEALER:
        socket.sndhwm = 1
    try:
        if key is not None:
            use_key(socket, Path(key))
        socket.connect(endpoint)
    except BaseException:
        socket.close()
        raise
    return socket


class _Reader:
    def __init__(
        self,
        endpoint: str | None = None,
        after: int | None = None,
        *,
        store: str | None = None,
        key: str | Path | None = None,
    ) -> None:
        if after is not None and not 0 <= after < 1 << 63:
            raise ValueError("`after` is the seq of an event, or 0 for the oldest")
        endpoint = endpoint or local_endpoint()
        self._cursor = Cursor(after, store)
        self._requests = _connect(zmq.DEALER, request_endpoint(endpoint), key)
        self._live = _connect(zmq.SUB, endpoint, key)
        self._live.subscribe(b"")
        self._take()  # asks at once, so that "from now" means from this call

    def _take(self) -> Event | None:
        """The next event if one has arrived. Never waits."""
        cursor = self._cursor
        while not cursor.ready:
            try:
                if (request := cursor.request(time.monotonic())) and self._requests.poll(
                    0, zmq.POLLOUT
                ):
                    self._requests.send(request, zmq.NOBLOCK)
                if self._requests.poll(0):
                    cursor.replied(self._requests.recv_multipart())
                elif self._live.poll(0):
                    cursor.published(self._live.recv_multipart()[-1])
                else:
                    return None
            except ValueError:
                continue  # a malformed message; any event in it will be fetched again
        return cursor.ready[0]

    def _watch(self, poller: zmq.Poller) -> Any:
        for socket in (self._requests, self._live):
            poller.register(socket, zmq.POLLIN)
        return poller

    def close(self) -> None:
        self._requests.close()
        self._live.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


class Subscription(_Reader):
    """Stored events, each once and in order, across restarts of either side."""

    def get(self, timeout: float | None = None) -> Event | None:
        """The next event, or None after `timeout` seconds."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while self._take() is None:
            left = deadline - time.monotonic()
            if left <= 0:
                return None
            self._watch(zmq.Poller()).poll(1000 * min(left, self._cursor.patience) + 1)
        return self._cursor.ready.popleft()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        event = self.get()
        assert event is not None
        return event


class AsyncSubscription(_Reader):
    """The same, for `async for`."""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        import zmq.asyncio

        while self._take() is None:
            await self._watch(zmq.asyncio.Poller()).poll(1000 * self._cursor.patience)
        return self._cursor.ready.popleft()


def subscribe(
    endpoint: str | None = None,
    after: int | None = None,
    *,
    store: str | None = None,
    key: str | Path | None = None,
) -> Subscription:
    """Iterate over the events that follow `after`: 0 for the oldest, None for new ones only.

    With no `endpoint` this finds the local daemon, and waits for it if it is down. Pass the
    `store` of the last event handled to learn whether that numbering still holds. `key` is a
    file from `watchd keys add`, for a feed beyond loopback.
    """
    return Subscription(endpoint, after, store=store, key=key)


def subscribe_async(
    endpoint: str | None = None,
    after: int | None = None,
    *,
    store: str | None = None,
    key: str | Path | None = None,
) -> AsyncSubscription:
    """`subscribe` for asyncio."""
    return AsyncSubscription(endpoint, after, store=store, key=key)


def fetch_status(
    endpoint: str | None = None, key: str | Path | None = None, timeout: float = 3
) -> Status | None:
    """The daemon's status, or None if it doesn't answer."""
    with _connect(zmq.DEALER, request_endpoint(endpoint or local_endpoint()), key) as socket:
        socket.send(Request(type="status").model_dump_json().encode())
        return (
            Status.model_validate_json(socket.recv()) if socket.poll(int(timeout * 1000)) else None
        )


def local_status(state: Path) -> Status | None:
    """Of a daemon that is running. If it doesn't answer, the supervisor may have said why."""
    if status := fetch_status(local_endpoint(state)):
        return status
    troubles = read_troubles(state)
    return Status(degraded=troubles) if "recogniser process" in troubles else None
