"""Faces that never move, such as a poster's, are reported once and then left alone."""

from collections import deque
from dataclasses import dataclass

from .tracker import Observation, Track, same_place

__all__ = ["Fixtures"]

_STILL_FOR = 20.0  # seconds in all


@dataclass
class _Fixture:
    look: Observation
    still_for: float = 0


class Fixtures:
    def __init__(self) -> None:
        self._known: deque[_Fixture] = deque(maxlen=64)

    def _find(self, track: Track) -> _Fixture | None:
        for fixture in self._known:
            look = fixture.look
            if same_place(look, track.first) and look.appearance.likeness(track.appearance) > 0.8:
                return fixture
        return None

    def covers(self, track: Track) -> bool:
        """Whether this face has stood in one place for too long to be a visitor's."""
        if track.moved:
            return False
        fixture = self._find(track)
        return track.seen - track.born + (fixture.still_for if fixture else 0) > _STILL_FOR

    def note(self, track: Track) -> None:
        """A track has ended: a passer-by or the dark may merely have hidden it."""
        if track.confirmed and not track.moved:
            if (fixture := self._find(track)) is None:
                self._known.append(fixture := _Fixture(track.first))
            fixture.still_for += track.seen - track.born
