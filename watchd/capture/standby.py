"""When a camera's large stream is worth decoding, going by its small one. Pure.

Faces are taken from the large stream alone, so the two need not agree in delay or aspect.
"""

import math

__all__ = ["Standby"]

_DELAY = 2.0  # seconds by which the large stream may trail the small one
_LINGER = 0.5
_PEEK = 0.12


class Standby:
    def __init__(self) -> None:
        self._until = self._face_at = self._moved_at = -math.inf

    def awake(self, now: float) -> bool:
        return now < self._until

    def following(self, now: float) -> bool:
        """Whether the large stream has a face in hand, so that the small one needs no search."""
        return now - self._face_at < _LINGER / 2

    def _wake(self, now: float, seconds: float) -> None:
        self._until = max(self._until, now + seconds)

    def hint(self, now: float) -> None:
        """The small stream shows a face."""
        self._wake(now, _LINGER if now - self._face_at < _DELAY else _DELAY)

    def face(self, now: float) -> None:
        """The large stream shows one."""
        self._face_at, self._until = now, max(self._until, now + _LINGER)

    def movement(self, now: float) -> None:
        self._moved_at = now

    def keyframe(self, now: float) -> None:
        """It needs no catching up, and may show a face too small for the small stream."""
        if now - self._moved_at < _DELAY:
            self._wake(now, _PEEK)
