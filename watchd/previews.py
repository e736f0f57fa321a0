"""Live pictures, from the recogniser to the console over a socket in the state folder."""

import time
from collections.abc import Callable
from pathlib import Path

import zmq
from pydantic import BaseModel, ConfigDict

from . import paths
from .feed.guard import bind
from .messages import Preview

__all__ = ["MarkedFace", "Picture", "PreviewServer", "fetch_picture"]

_WANTED_FOR = 3.0  # seconds after a request
_MOST_BYTES = 4096


class MarkedFace(BaseModel):
    box: tuple[float, float, float, float]  # in shares of the picture
    person_id: str | None = None
    person: str | None = None
    reason: str | None = None


class Picture(BaseModel):
    """`image` is a JPEG in URL-safe base64, or null until the camera has sent one."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    image: bytes | None = None
    faces: list[MarkedFace] = []


class PreviewServer:
    """Not part of the feed, whose readers get no pictures."""

    def __init__(self, state: Path) -> None:
        self.socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.ROUTER)
        for option, value in ((zmq.MAXMSGSIZE, _MOST_BYTES), (zmq.LINGER, 0), (zmq.SNDHWM, 4)):
            self.socket.set(option, value)
        bind(self.socket, paths.socket_address(state, "previews"))
        self._asked_at: dict[str, float] = {}
        self._latest: dict[str, Preview] = {}

    def wanted(self) -> list[str]:
        """The cameras that someone is looking at."""
        for camera, asked_at in list(self._asked_at.items()):
            if time.monotonic() - asked_at > _WANTED_FOR:
                del self._asked_at[camera]
                self._latest.pop(camera, None)
        return list(self._asked_at)

    def take(self, preview: Preview) -> None:
        if preview.camera in self._asked_at:
            self._latest[preview.camera] = preview

    def answer(self, mark: Callable[[Preview], list[MarkedFace]]) -> None:
        *envelope, request = self.socket.recv_multipart()
        camera, picture = request.decode(errors="replace"), Picture()
        self._asked_at[camera] = time.monotonic()
        if preview := self._latest.get(camera):
            picture = Picture(image=preview.image, faces=mark(preview))
        self.socket.send_multipart([*envelope, picture.model_dump_json().encode()])


def fetch_picture(state: Path, camera: str) -> Picture:
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
    with socket:
        socket.linger = 0
        socket.connect(paths.socket_address(state, "previews"))
        socket.send(camera.encode())
        return Picture.model_validate_json(socket.recv()) if socket.poll(1500) else Picture()
