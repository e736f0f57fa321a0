"""Opening a file, a camera or a device with PyAV, and decoding its packets."""

import errno
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import av.error

from watchd import clock, urls
from watchd.config import Camera
from watchd.errors import WatchdError

from .frame import Frame

__all__ = ["MAX_FRAME_PIXELS", "Arrival", "Source", "SourceError", "read_file", "read_frames"]

MAX_FRAME_PIXELS = 8192 * 4608
_OPEN_TIMEOUT, _READ_TIMEOUT = 4.0, 2.5  # a read gives up after twice its figure
_MOST_REORDERED = 32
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
        return av.open(camera.url)
    timeout = _OPEN_TIMEOUT, _READ_TIMEOUT
    if camera.kind == "device":
        device = f"/dev/video{camera.url}" if camera.url.isdecimal() else camera.url
        # Unasked, a webcam gives its slow raw mode. The driver picks the nearest size.
        wishes = {"input_format": "mjpeg", "video_size": "1280x720"}
        try:
            return av.open(device, format="v4l2", options=wishes, timeout=timeout)
        except av.FFmpegError:
            return av.open(device, format="v4l2", timeout=timeout)
    url = urls.with_login(camera.url, camera.username, camera.password)
    options = {**_NETWORK_OPTIONS, "tls_verify": str(int(camera.verify_tls))}
    return av.open(url, container_options=options, timeout=timeout)


@dataclass(slots=True)
class Arrival:
    source: "Source"
    packet: av.Packet  # type: ignore[type-arg]
    at: float  # when it was read, on the monotonic clock
    time: float  # the machine's uptime; a file runs ahead of it
    position: float  # seconds into the stream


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
        self._decoder.thread_count = 1 if camera.live else 2
        self._decoder.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        self.codec = self._decoder.codec.canonical_name
        self._live = camera.live
        self._timed = camera.kind == "file" or self._container.format.name not in _UNTIMED
        self._frame_gap = 1 / float(self.stream.average_rate or 25)
        self.duration = (self._container.duration or 0) / av.time_base
        self._opened = clock.uptime()
        self._tick = float(self.stream.time_base or 0) if self._timed else 0.0
        self._position = self._shown = 0.0
        self._last: tuple[float | None, float] | None = None  # the last timestamp and arrival
        self._decoding: dict[int | None, float] = {}  # the positions of packets, by timestamp
        self._damaged = False

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_FRAME_PIXELS:
            self.close()
            raise SourceError(
                f"{width}x{height} is over the limit of {MAX_FRAME_PIXELS // 10**6} megapixels"
            )

    def close(self) -> None:
        self._container.close()

    def arrivals(self) -> Iterator[Arrival]:
        """Every packet. The last is empty, and flushes the decoder."""
        failure = None
        try:
            for packet in self._looped() if self._camera.loop else self._demux():
                at = time.monotonic()
                self._advance(packet, at)
                when = clock.uptime() if self._live else self._opened + self._position
                yield Arrival(self, packet, at, when, self._position)
        except (av.FFmpegError, OSError) as error:
            failure = _explain(error, self._camera)
        if failure:
            raise failure

    def _demux(self) -> Iterator[av.Packet]:  # type: ignore[type-arg]
        return self._container.demux(self.stream)

    def _looped(self) -> Iterator[av.Packet]:  # type: ignore[type-arg]
        """A file at its own pace, over and over."""
        due, played = time.monotonic(), True
        while played:
            played = False
            for packet in self._demux():
                if packet.size:
                    time.sleep(max(0.0, due - time.monotonic()))
                    due, played = due + self._frame_gap, True
                    yield packet
            self._container.seek(0)

    def _advance(self, packet: av.Packet, at: float) -> None:  # type: ignore[type-arg]
        """Follow the stream's timestamps, but not where they are missing, or jump."""
        stamp = packet.pts * self._tick if self._tick and packet.pts is not None else None
        if self._last:
            last_stamp, last_at = self._last
            elapsed = at - last_at if self._live else self._frame_gap
            step = 0 if stamp is None or last_stamp is None else stamp - last_stamp
            # Frames that are sent out of order step back a little.
            sound = step and -1 < step < (elapsed + 2 if self._live else 3600)
            self._position += step if sound else elapsed
        self._last = stamp, at

    def decode(self, arrival: Arrival, after_gap: bool = False) -> list[Frame]:
        if after_gap:
            self._decoder.flush_buffers()
        if len(self._decoding) > _MOST_REORDERED:
            del self._decoding[next(iter(self._decoding))]
        if arrival.packet.pts is not None:
            self._decoding[arrival.packet.pts] = arrival.position
        try:
            pictures = self._decoder.decode(arrival.packet)
        except av.FFmpegError:
            self._damaged = True
            return []
        frames = []
        for picture in pictures:
            # Damage spreads to every frame up to the next keyframe.
            self._damaged = picture.is_corrupt or (self._damaged and not picture.key_frame)
            self._shown = max(self._shown, self._decoding.pop(picture.pts, arrival.position))
            when = arrival.time + self._shown - arrival.position
            frames.append(Frame(picture, self._shown, when, self._damaged))
        return frames


def read_frames(camera: Camera) -> Generator[Frame, None, None]:
    """Every frame of one connection, for commands that look at a source once."""
    try:
        source = Source(camera)
        try:
            for arrival in source.arrivals():
                yield from source.decode(arrival)
        finally:
            source.close()
    except SourceError as error:
        raise SourceError(f"{urls.public(camera.url)}: {error}") from None


def read_file(path: Path) -> Iterator[Frame]:
    return read_frames(Camera(url=str(path.absolute())))
