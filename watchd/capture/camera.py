"""The thread that decodes one camera, stays live, and says how it is doing."""

import logging
import threading
import time
from collections.abc import Iterable
from queue import Empty

from watchd.config import Camera
from watchd.detection.detector import Detector
from watchd.health import CameraHealth, CameraState
from watchd.messages import Message, Pulse

from .frame import Frame
from .live import Arrival, Lost, Receiver
from .source import Source, SourceError
from .uplink import Uplink
from .watcher import Watcher

__all__ = ["CameraThread"]

log = logging.getLogger(__name__)

_SKIP_ANALYSIS_AT, _SKIP_DECODING_AT = 0.4, 1.0  # seconds behind the camera
_SILENT_FOR = 7.0
_UNDECODABLE_FOR = 30.0  # some cameras send a keyframe only this seldom


class CameraThread(threading.Thread):
    def __init__(self, name: str, camera: Camera, detector: Detector, uplink: Uplink) -> None:
        super().__init__(name=name, daemon=True)
        self.camera, self._uplink = camera, uplink
        self._watcher = Watcher(name, detector)
        self._receiver = Receiver(name, camera)
        self._health = CameraHealth()
        self._analysis_seconds = 0.0
        self._awaiting_keyframe = False
        self._pulse_due = self._overloaded_until = 0.0
        self.progress_at = self._packet_at = self._frame_at = time.monotonic()
        self.crashed = False

    def stop(self) -> None:
        self._receiver.stopping.set()
        self._receiver.queue.put(Lost(None, "stopped"))

    def run(self) -> None:
        try:
            if self.camera.kind == "file":
                self._read_file()
            else:
                self._read_live()
        except Exception:
            log.exception("%s: unexpected error", self.name)
            self.crashed = True

    def _read_file(self) -> None:
        cause = None
        try:
            source = Source(self.camera)
            for frame in source.frames():
                self._uplink.wait_for_room(self._tick)
                if self._receiver.stopping.is_set():
                    break
                self._health.frames += 1
                if source.duration:
                    self._health.progress = min(1.0, frame.position / source.duration)
                self._watch(frame)
                self._tick()
            source.close()
        except SourceError as error:
            cause = str(error)
        if not self._health.frames and not self._receiver.stopping.is_set():
            cause = cause or "no frame of it can be decoded"
        self._send(self._watcher.finish())
        if cause:
            self._become("offline", cause)
        self._become("finished", cause)

    def _read_live(self) -> None:
        self._receiver.start()
        while not self._receiver.stopping.is_set():
            try:
                item = self._receiver.queue.get(timeout=0.5)
            except Empty:
                item = None
            if isinstance(item, Arrival):
                self._decode(item)
            elif isinstance(item, Lost) and not self._receiver.stopping.is_set():
                if item.source:
                    item.source.close()
                self._lose(item.cause)
            now = time.monotonic()
            if self._health.state != "offline":
                if now - self._packet_at > _SILENT_FOR:
                    self._lose("no video arrived in time")
                elif now - self._frame_at > _UNDECODABLE_FOR and not self._health.overloaded:
                    self._lose("its video can't be decoded")
            self._tick()
        self._send(self._watcher.finish())
        self._become("finished")

    def _decode(self, arrival: Arrival) -> None:
        now = self._packet_at = time.monotonic()
        behind = now - arrival.at
        self._health.frames += 1
        if behind > _SKIP_DECODING_AT or arrival.after_gap:
            self._awaiting_keyframe = True
        if behind <= _SKIP_DECODING_AT and arrival.packet.is_keyframe:
            self._awaiting_keyframe = False
        if self._awaiting_keyframe or behind > _SKIP_ANALYSIS_AT:
            self._health.dropped += 1
            self._overloaded_until = now + 5
        if not self._awaiting_keyframe:
            for frame in arrival.source.decode(arrival.packet, arrival.at):
                self._frame_at = now
                if behind <= _SKIP_ANALYSIS_AT:
                    self._watch(frame)

    def _watch(self, frame: Frame) -> None:
        if self._health.state in ("connecting", "offline"):
            self._become("online")
        started = time.thread_time()
        sparing = self.camera.kind != "file" and self._uplink.congested
        self._send(self._watcher.watch(frame, sparing))
        self._analysis_seconds += time.thread_time() - started
        if self._watcher.lens.obscured:
            self._become("obscured", "the picture is blank: the lens is covered, or it is dark")
        else:
            self._become("online")

    def _lose(self, cause: str) -> None:
        self._send(self._watcher.finish())
        self._become("offline", cause)

    def _send(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._uplink.send(message)

    def _become(self, state: CameraState, detail: str | None = None) -> None:
        if (state, detail) != (self._health.state, self._health.detail):
            self._health.state, self._health.detail = state, detail
            self._pulse()

    def _tick(self) -> None:
        self.progress_at = time.monotonic()
        if self.progress_at >= self._pulse_due and not self._uplink.congested:
            self._pulse()

    def _pulse(self) -> None:
        health, watcher, now = self._health, self._watcher, time.monotonic()
        self._pulse_due = now + 1
        health.overloaded, health.scanned = now < self._overloaded_until, watcher.scanned
        health.size = (watcher.shape[1], watcher.shape[0]) if watcher.shape else None
        analysis = self._analysis_seconds
        health.seconds = {
            "decode": round(time.thread_time() - analysis, 3),
            "detect": round(analysis, 3),
        }
        live = self.camera.kind != "file"
        self._uplink.send(
            Pulse(
                camera=self.name,
                time=time.time(),
                health=health.model_copy(),
                tracks=watcher.open_tracks,
                live=live,
            )
        )
