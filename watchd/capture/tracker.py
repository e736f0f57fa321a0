"""Follows faces from frame to frame. Pure: observations in, tracks out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .appearance import Appearance

__all__ = ["HIDDEN_FOR", "Observation", "Track", "Tracker"]

HIDDEN_FOR = 3.3  # seconds that a face may be hidden: three, and a frame or two either side
_UNCONFIRMED_FOR = 0.45
_WEIGHT_TO_CONFIRM = 3
_BLINK = 0.35  # a shorter gap needs no second opinion, if the face looks the same
_WORST_COST = 3.0


class Observation(NamedTuple):
    x: float
    y: float
    size: float
    score: float  # the detector's
    appearance: Appearance

    @property
    def weight(self) -> float:
        """Towards confirming a track. A doubtful face can continue one, but not start one."""
        return 0 if self.score < 0.5 else 1 if self.score < 0.97 else 1.5


@dataclass(eq=False)
class Track:
    last: Observation
    first: Observation
    appearance: Appearance
    born: float
    seen: float
    velocity: tuple[float, float, float] = (0, 0, 0)  # x and y in face sizes, and log size
    hits: int = 1
    weight: float = 0  # of the observations after the first
    breaks: int = 0  # links across a gap or a change of looks, for the recogniser to check
    was_hidden: bool = False  # whether the last break was a gap
    moved: bool = False
    wide_since: float = math.inf  # when it was first wide enough for a visit

    @property
    def confirmed(self) -> bool:
        return self.first.weight + self.weight >= _WEIGHT_TO_CONFIRM

    def expected(self, position: float) -> tuple[float, float, float]:
        """Where the face should be by now. People change course, so the guess tires."""
        ahead = 1.2 * math.tanh((position - self.seen) / 1.2)
        across, down, growth = (speed * ahead for speed in self.velocity)
        size = self.last.size
        return self.last.x + across * size, self.last.y + down * size, size * math.exp(growth)

    def cost(self, position: float, seen: Observation, frame_gap: float) -> float:
        gap = position - self.seen
        x, y, size = self.expected(position)
        # Halfway back too: they may have stopped while hidden.
        miss = min(
            math.hypot(
                seen.x - x - share * (self.last.x - x),
                1.3 * (seen.y - y - share * (self.last.y - y)),
            )
            for share in (0, 0.5, 1)
        )
        reach = size * (0.3 + 0.9 * gap + (4 * min(gap, 0.3) if self.hits == 1 else 0))
        distance = miss / reach
        growth = abs(math.log(seen.size / size)) / (0.2 + 0.15 * gap)
        if distance**2 + growth**2 > _WORST_COST:
            return math.inf
        unlike = (1 - self.appearance.likeness(seen.appearance)) / 0.5
        colour = self.appearance.colour_gap(seen.appearance) / 0.2
        # The longer a face was hidden, the less its place says and the more its looks must.
        hidden = min(1.0, max(0.0, gap - frame_gap) / 0.5)
        return (
            distance**2 + growth**2 + (0.5 + 0.3 * hidden) * (unlike**2 + colour**2) + 0.4 * hidden
        )

    def follow(self, position: float, seen: Observation) -> None:
        gap, last = max(position - self.seen, 1e-3), self.last
        changed = self.appearance.likeness(seen.appearance) < 0.6
        if gap > _BLINK or changed:
            self.breaks, self.was_hidden = self.breaks + 1, gap > _BLINK
        steps = (
            (seen.x - last.x) / seen.size,
            (seen.y - last.y) / seen.size,
            math.log(seen.size / last.size),
        )
        shares = (1, 1, 0.1) if self.hits == 1 else (0.5, 0.4, 0.15)
        across, down, growth = (
            speed + share * (step / gap - speed)
            for speed, step, share in zip(self.velocity, steps, shares, strict=True)
        )
        self.velocity = across, down, min(max(growth, -1), 1)
        self.appearance = self.appearance.blended(seen.appearance)
        self.moved |= not same_place(self.first, seen)
        self.last, self.seen = seen, position
        self.hits += 1
        self.weight += seen.weight


def same_place(one: Observation, other: Observation) -> bool:
    near = math.hypot(one.x - other.x, one.y - other.y) < 0.15 * one.size
    return near and abs(math.log(one.size / other.size)) < 0.2


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._position = -math.inf

    def update(self, position: float, observations: Sequence[Observation]) -> dict[Track, int]:
        """Gives the observation that each track now rests on. Call `expire` first."""
        frame_gap, self._position = position - self._position, position
        costs = np.array(
            [
                [track.cost(position, seen, frame_gap) for seen in observations]
                for track in self.tracks
            ]
        ).reshape(len(self.tracks), len(observations))
        found: dict[Track, int] = {}
        # Cheapest pair first: unlike a best total, it spoils no sure link to save a poor one.
        for pair in np.argsort(costs, axis=None, kind="stable").tolist():
            row, column = divmod(pair, len(observations))
            if costs[row, column] > _WORST_COST:
                break
            track, seen = self.tracks[row], observations[column]
            if track in found or column in found.values():
                continue
            if seen.weight or position - track.seen <= max(_BLINK, frame_gap):
                track.follow(position, seen)
                found[track] = column
        for column, seen in enumerate(observations):
            if seen.weight and column not in found.values():
                self.tracks.append(Track(seen, seen, seen.appearance, position, position))
                found[self.tracks[-1]] = column
        return found

    def expire(self, position: float) -> list[Track]:
        """Remove and give the tracks that have been out of sight too long."""

        def over(track: Track) -> bool:
            if track.confirmed:
                return position - track.seen > HIDDEN_FOR
            return (
                self._position - track.seen > _UNCONFIRMED_FOR or position - track.seen > HIDDEN_FOR
            )

        ended = [track for track in self.tracks if over(track)]
        self.tracks = [track for track in self.tracks if track not in ended]
        return ended
