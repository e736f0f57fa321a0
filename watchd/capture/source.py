"""Opening a file, a camera or a device with PyAV, and decoding its packets."""

import errno
import time
from collections.abc import Generator, Iterator
from pathlib import Path

import av
import av.error

from watchd import urls
from watchd.config import Camera
from watchd.errors import WatchdError

from .frame import Frame

__all__ = ["MAX_FRAME_PIXELS", "Source", "SourceError", "read_file", "read_frames"]

MAX_FRAME_PIXELS = 8192 * 4608
_OPEN_TIMEOUT, _READ_TIMEOUT = 4.0, 2.5  # a read gives up after twice its figure
_UNTIMED = ("mpjpeg", "mjpeg", "jpeg_pipe")  # FFmpeg invents 25 frames a second for these
_NETWORK_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "fpsprobesize": "0",
    "analyzeduration": "100000",
}
_CAUSES: tuple[tuple[type[Exception] | tuple[type[Exception], ...], str], ...] = (
    ((av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError), "wrong username or password"),
    (av.error.HTTPNotFoundError, "no stream at that path"),
    ((av.error.ExitError, TimeoutError), "no video arrived in time"),
    (ConnectionRefusedError, "connection refused: check the address and port"),
    (
        av.error.InvalidDataError,
        "not video that watchd can read: check the file, or the URL's scheme",
    ),
    (av.error.EOFError, "the stream ended"),
)


class SourceError(WatchdError):
    def __init__(self, cause: str, refused: bool = False) -> None:
        super().__init__(cause)
        self.refused = refused  # the login was, so hasty retries could lock the account


def _explain(error: av.FFmpegError | OSError, camera: Camera) -> SourceError:
    """PyAV's own message holds the URL with its password, so only the error's kind is used."""
    cause = next((text for kind, text in _CAUSES if isinstance(error, kind)), None)
    if cause is None and error.errno == errno.EIO and camera.kind == "network":
        cause = "can't connect: check the host name, and the certificate if the URL uses TLS"
    refused = isinstance(error, _CAUSES[0][0])
    return SourceError(cause or str(error.strerror).lower(), refused)


def _open(camera: Camera) -> av.container.InputContainer:
    if camera.kind == "file":
        return av.open(camera.url, metadata_errors="ignore")
    timeout = _OPEN_TIMEOUT, _READ_TIMEOUT
    if camera.kind == "device":
        device = f"/dev/video{camera.url}" if camera.url.isdecimal() else camera.url
        # Unasked, a webcam gives its slow raw mode. The driver picks the nearest size.
        wishes = {"input_format": "mjpeg", "video_size": "1280x720"}
        try:
            return av.open(device, format="v4l2", options=wishes, timeout=timeout)
        except ValueError:
            return av.open(device, format="v4l2", timeout=timeout)
    url = urls.with_login(camera.url, camera.username, camera.password)
    options = {**_NETWORK_OPTIONS, "tls_verify": str(int(camera.verify_tls))}
    return av.open(url, container_options=options, timeout=timeout, metadata_errors="ignore")


class Source:
    """One connection. One thread may read packets while another decodes them."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        failure = None
        try:
            self._container = _open(camera)
        except (av.FFmpegError, OSError) as error:
            failure = _explain(error, camera)
        if failure:
            raise failure  # outside the handler, so that the secret isn't chained to it
        if (
            not self._container.streams.video
            or self._container.streams.video[0].codec_context is None
        ):
            self.close()
            raise SourceError("it holds no video that watchd can decode")
        self.stream = self._container.streams.video[0]
        self._decoder = self.stream.codec_context
        self._check_size(self._decoder.width, self._decoder.height)
        # A second thread holds a frame back, which only a file can afford.
        self._decoder.thread_type = "FRAME"
        self._decoder.thread_count = 2 if camera.kind == "file" else 1
        self._decoder.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        self._live = camera.kind != "file"
        self._timed = not (self._live and self._container.format.name in _UNTIMED)
        self._frame_gap = 1 / float(self.stream.average_rate or 25)
        self.duration = (self._container.duration or 0) / av.time_base
        self._opened = time.time()
        self._position = 0.0
        self._last: tuple[float | None, float] | None = None  # the last timestamp and arrival
        self._damaged = False

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_FRAME_PIXELS:
            self.close()
            raise SourceError(
                f"{width}x{height} is over the limit of {MAX_FRAME_PIXELS // 10**6} megapixels"
            )

    def close(self) -> None:
        self._container.close()

    def packets(self) -> Iterator[av.Packet]:  # type: ignore[type-arg]
        failure = None
        try:
            yield from self._container.demux(self.stream)
        except (av.FFmpegError, OSError) as error:
            failure = _explain(error, self._camera)
        if failure:
            raise failure

    def decode(self, packet: av.Packet, arrival: float = 0) -> Iterator[Frame]:  # type: ignore[type-arg]
        """`arrival` is when a live packet was read, on the monotonic clock."""
        try:
            pictures = self._decoder.decode(packet)
        except av.FFmpegError:
            self._damaged = True
            return
        for picture in pictures:
            # Damage spreads to every frame up to the next keyframe.
            self._damaged = picture.is_corrupt or (self._damaged and not picture.key_frame)
            self._advance(picture, arrival)
            when = (
                time.time() - (time.monotonic() - arrival)
                if self._live
                else self._opened + self._position
            )
            yield Frame(picture, self._position, when, self._damaged)

    def _advance(self, picture: av.VideoFrame, arrival: float) -> None:
        """Follow the stream's timestamps, but not where they are missing, or jump."""
        stamp = None
        if self._timed and picture.pts is not None and self.stream.time_base:
            stamp = float(picture.pts * self.stream.time_base)
        if self._last:
            last_stamp, last_arrival = self._last
            elapsed = arrival - last_arrival if self._live else self._frame_gap
            step = -1 if stamp is None or last_stamp is None else stamp - last_stamp
            self._position += step if 0 < step < (elapsed + 2 if self._live else 3600) else elapsed
        self._last = stamp, arrival

    def frames(self) -> Iterator[Frame]:
        for packet in self.packets():
            yield from self.decode(packet, time.monotonic())


def read_frames(camera: Camera) -> Generator[Frame, None, None]:
    """Every frame of one connection, for commands that look at a source once."""
    try:
        source = Source(camera)
        try:
            yield from source.frames()
        finally:
            source.close()
    except SourceError as error:
        raise SourceError(f"{urls.public(camera.url)}: {error}") from None


def read_file(path: Path) -> Iterator[Frame]:
    return read_frames(Camera(url=str(path.absolute())))
