"""Keeps a camera's last few seconds of packets, and remuxes those round a visit into a clip."""

import io
import logging
import math
from collections import deque
from collections.abc import Collection
from fractions import Fraction

import av

from watchd.messages import MAX_CLIP, ClipPart

from .source import Arrival

__all__ = ["Recorder"]

log = logging.getLogger(__name__)

_BEFORE = 3.0  # seconds, at least; a clip starts at a keyframe
_LONGEST_STAY = 30.0  # of someone who lingers
_LONGEST = 60.0  # a busy door's clip is cut in pieces, so that `forget` takes little of others
_CODECS = ("h264", "hevc", "av1", "vp9", "mpeg4", "mjpeg")  # that MP4 can hold
_TICK = Fraction(1, 90_000)


def _remux(arrivals: Collection[Arrival]) -> bytes:
    first, buffer = next(iter(arrivals)), io.BytesIO()
    with av.open(buffer, "w", format="mp4") as container:
        stream = container.add_stream_from_template(first.source.stream, opaque=True)
        stream.time_base = _TICK
        if first.source.codec == "hevc":
            stream.codec_context.codec_tag = "hvc1"  # Apple's players take no other
        # Stamps may be missing or jump, so decoding times are laid out afresh.
        shown = [round((arrival.position - first.position) / _TICK) for arrival in arrivals]
        order = sorted(shown)
        lead, decoded = max(due - at for at, due in zip(shown, order, strict=True)), -math.inf
        for arrival, at, due in zip(arrivals, shown, order, strict=True):
            packet = av.Packet(arrival.packet)
            decoded = max(decoded + 1, due - lead)
            packet.stream, packet.time_base = stream, _TICK
            packet.dts, packet.pts = int(decoded), int(max(at, decoded))
            packet.is_keyframe = arrival.packet.is_keyframe
            container.mux(packet)
    return buffer.getvalue()


class Recorder:
    """People who overlap in time share a clip."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._groups: deque[list[Arrival]] = deque()  # each starts with a keyframe
        self._bytes = 0
        self._tracks: set[str] = set()
        self._until: float | None = None  # while recording
        self._full_at = 0.0

    def add(self, arrival: Arrival) -> None:
        if arrival.packet.is_keyframe and arrival.source.codec in _CODECS:
            self._groups.append([])
        if self._groups:
            self._groups[-1].append(arrival)
            self._bytes += arrival.packet.size
        if self._until is None:
            self._trim(arrival.time)

    def _trim(self, now: float) -> None:
        """Keep only what a clip that starts now would need."""
        groups = self._groups
        while groups:
            spare = len(groups) > 1 and groups[1][0].time <= now - _BEFORE
            if not spare and self._bytes <= 0.8 * MAX_CLIP:
                break
            self._bytes -= sum(old.packet.size for old in groups.popleft())

    def update(self, tracks: Collection[str]) -> ClipPart | None:
        """Gives a clip when one is complete. Tracks outlast their faces, which makes its tail."""
        if not self._groups or not (tracks or self._tracks):
            return None
        now = self._groups[-1][-1].time
        if not self._tracks.issuperset(tracks):
            if self._until is None:
                self._begin(now)
            self._until = now + _LONGEST_STAY
        self._tracks = set(tracks)
        if self._until is None:
            return None
        if not tracks or now >= self._until:
            self._until = None
            return self._cut()
        if now < self._full_at and self._bytes <= 0.8 * MAX_CLIP:
            return None
        clip = self._cut()
        self._begin(now)
        return clip

    def _begin(self, now: float) -> None:
        self._trim(now)
        # The last keyframe may be long ago, and the clip must still show the visit.
        start = self._groups[0][0].time if self._groups else now
        self._full_at = max(start + _LONGEST, now + _LONGEST_STAY)

    def _cut(self) -> ClipPart | None:
        arrivals = [arrival for group in self._groups for arrival in group]
        try:
            video = _remux(arrivals)
        except (av.FFmpegError, ValueError) as error:
            log.warning("%s: can't make a clip: %s", self._name, error)
            return None
        if len(video) > MAX_CLIP:
            log.warning("%s: can't keep a clip of %d MB", self._name, len(video) >> 20)
            return None
        return ClipPart(
            camera=self._name,
            time=arrivals[0].time,
            ended=arrivals[-1].time,
            offset=0,
            total=len(video),
            data=video,
        )

    def clear(self) -> None:
        self._groups.clear()
        self._bytes, self._until, self._tracks = 0, None, set()
