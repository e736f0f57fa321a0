"""How far this machine's uptime is from a node's. Pure."""

import math

__all__ = ["ClockOffset"]

_WINDOW = 30.0  # seconds; short enough to follow drift, or a virtual machine that was paused


class ClockOffset:
    """Each message seems late by the offset plus its delay, so the least late is nearest."""

    def __init__(self) -> None:
        self._least = self._least_before = math.inf
        self._window_ends = -math.inf

    def measure(self, sent: float, received: float) -> float:
        """What to add to the node's times, given one more message's time on each clock."""
        if received >= self._window_ends:
            self._least_before, self._least = self._least, math.inf
            self._window_ends = received + _WINDOW
        self._least = min(self._least, received - sent)
        return min(self._least, self._least_before)
