"""The thread that serves one camera: its frames to the watcher, and all results to the uplink."""

import logging
import threading
import time
from collections.abc import Iterable

from watchd import clock
from watchd.config import Camera, Layout
from watchd.detection.detector import Detector
from watchd.health import CameraHealth, CameraState
from watchd.messages import Message, Placed, Preview, Pulse, Wishes
from watchd.zones import ZoneMap

from .frame import Frame
from .recorder import Recorder
from .source import Arrival, Source, SourceError
from .uplink import Uplink
from .watcher import Watcher

__all__ = ["CameraThread", "FileThread"]

log = logging.getLogger(__name__)

_PREVIEW_EVERY = 0.18
_BRIEFED_WITHIN = 3.0
_FIRST_RESTART, _LONGEST_RESTART = 1.0, 60.0  # seconds after an internal error


class CameraThread(threading.Thread):
    def __init__(self, name: str, camera: Camera, detector: Detector, uplink: Uplink) -> None:
        super().__init__(name=name, daemon=True)
        self.camera, self._uplink = camera, uplink
        self._watcher, self._recorder = Watcher(name, detector), Recorder(name)
        self._health, self._wishes = CameraHealth(), Wishes()
        self._watcher.zones = ZoneMap(camera.under(self._wishes.layout))
        self._stopping = threading.Event()
        self._analysis_seconds = self._pulse_due = self._preview_due = 0.0
        self.progress_at = time.monotonic()
        self.restart_at: float | None = None  # once it has failed
        self._failure: str | None = None
        self._pause, self._forgiven_at = _FIRST_RESTART, 0.0

    def succeed(self, failed: "CameraThread") -> None:
        """Take the place of a thread that failed, and keep its failure in the status a while."""
        self._failure, self._pause = failed._failure, failed._pause
        self._forgiven_at = time.monotonic() + _LONGEST_RESTART

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        try:
            self._await_wishes()
            self._read()
        except Exception as error:
            log.exception("%s: unexpected error", self.name)
            self._fail(f"an internal error ({type(error).__name__}) stopped it")

    def _fail(self, cause: str) -> None:
        """The other cameras of the process go on."""
        now = time.monotonic()
        self._stopping.set()
        self._pause = min(2 * self._pause, _LONGEST_RESTART) if self._failure else _FIRST_RESTART
        self._failure, self._forgiven_at = f"{cause}: see the log, and report it", float("inf")
        self._watcher.follower.abandon()
        self._become("offline", cause)
        if self.camera.live:
            self.restart_at = now + self._pause
        else:  # read again, it would repeat its visits and fail at the same frame
            self._become("finished", cause)

    def _read(self) -> None:
        raise NotImplementedError

    def _await_wishes(self) -> None:
        """They hold the drawn zones. Only a live camera can't wait for them."""
        deadline = time.monotonic() + (_BRIEFED_WITHIN if self.camera.live else float("inf"))
        self._tick()
        while self._uplink.wishes is None and time.monotonic() < deadline:
            if self._stopping.wait(0.01):
                return
            self.progress_at = time.monotonic()
        self._tick()

    def _record(self, arrival: Arrival) -> None:
        if self._wishes.clips:
            self._recorder.add(arrival)

    def _analyse(self, messages: Iterable[Message]) -> None:
        started = time.thread_time()
        for message in messages:
            if isinstance(message, Placed) and not self._uplink.briefed:
                message = message.model_copy(update={"unchecked": self.camera.under(Layout())})
            self._uplink.send(message)
        self._analysis_seconds += time.thread_time() - started
        if clip := self._recorder.update(self._watcher.follower.open_tracks):
            self._uplink.send(clip)

    def _watch_alone(self, frame: Frame) -> None:
        """For a camera that has one stream."""
        watcher = self._watcher
        if frame.position >= watcher.due:
            if self._health.state in ("connecting", "offline"):
                self._become("online")
            self._analyse(watcher.watch(frame, self.camera.live and self._uplink.congested))
            in_view = watcher.follower.in_view(frame.position)
            self._analyse(watcher.check_blind_spots(frame, in_view))
            self._report_lens(watcher)

    def _report_lens(self, watcher: Watcher) -> None:
        if watcher.lens.obscured:
            self._become("obscured", "the picture is blank: the lens is covered, or it is dark")
        else:
            self._become("online")

    def _preview(self, frame: Frame | None, marked: bool = True) -> None:
        now = time.monotonic()
        if frame and self._wishes.preview and now >= self._preview_due and self._uplink.idle:
            self._preview_due = now + _PREVIEW_EVERY
            follower = self._watcher.follower
            markers = follower.markers(frame.position, frame.luma.shape) if marked else []
            self._uplink.send(
                Preview(camera=self.name, time=frame.time, image=frame.snapshot(), markers=markers)
            )

    def _finish(self) -> None:
        self._analyse(self._watcher.finish())
        self._recorder.clear()

    def _become(self, state: CameraState, detail: str | None = None) -> None:
        if (state, detail) != (self._health.state, self._health.detail):
            self._health.state, self._health.detail = state, detail
            self._pulse()

    def _tick(self) -> None:
        self.progress_at = time.monotonic()
        wishes = (self._uplink.wishes or {}).get(self.name, self._wishes)
        if wishes is not self._wishes:
            if wishes.layout != self._wishes.layout:
                self._watcher.zones = ZoneMap(self.camera.under(wishes.layout))
            if not wishes.clips:
                self._recorder.clear()
            self._wishes, self._watcher.follower.every_look = wishes, wishes.every_look
        if self.progress_at >= self._pulse_due and not self._uplink.congested:
            self._pulse()

    def _pulse(self) -> None:
        health, watcher, analysis = self._health, self._watcher, self._analysis_seconds
        self._pulse_due = time.monotonic() + (1 if self._wishes.preview else 2)
        health.scanned, health.backlog = watcher.scanned, self._uplink.waiting
        health.size = (watcher.shape[1], watcher.shape[0]) if watcher.shape else None
        decoding = time.thread_time() - analysis
        health.seconds = {"decode": round(decoding, 3), "detect": round(analysis, 3)}
        if time.monotonic() > self._forgiven_at:
            self._failure = None
        health.trouble = self._failure or self._uplink.trouble
        pulse = Pulse(
            camera=self.name,
            time=clock.uptime(),
            health=health.model_copy(),
            tracks=watcher.follower.open_tracks,
            live=self.camera.live,
        )
        self._uplink.send(pulse)


class FileThread(CameraThread):
    """Reads a file whole, as fast as the recogniser allows."""

    def _read(self) -> None:
        source, cause = None, None
        try:
            source = Source(self.camera)
            self._play(source)
        except SourceError as error:
            cause = str(error)
        if not self._health.frames and not self._stopping.is_set():
            cause = cause or "no frame of it can be decoded"
        self._finish()
        if source:
            source.close()
        while self._uplink.has_clips and not self._stopping.wait(0.01):
            self._tick()
        if cause:
            self._become("offline", cause)
        self._become("finished", cause)

    def _play(self, source: Source) -> None:
        for arrival in source.arrivals():
            self._uplink.wait_for_room(self._tick)
            if self._stopping.is_set():
                return
            if arrival.packet.size:
                self._record(arrival)
            for frame in source.decode(arrival):
                self._health.frames += 1
                if source.duration:
                    self._health.progress = min(1.0, frame.position / source.duration)
                self._watch_alone(frame)
                self._preview(frame)
            self._tick()
