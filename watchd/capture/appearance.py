"""A cheap impression of a head and its clothes, to tell neighbours in a crowd apart."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

__all__ = ["Appearance", "appearance_of"]

_GRID = 12  # samples a face size
# Rows and columns of the sampled grid: hair, face, and the chest's left, middle and right.
_ROWS, _COLUMNS = 36, 18
_PARTS = ((0, 3, 6, 12), (6, 14, 6, 12), (22, 32, 0, 6), (24, 36, 6, 12), (22, 32, 12, 18))


class Appearance(NamedTuple):
    pattern: np.ndarray  # the head's light and shade, of unit length
    colours: np.ndarray  # (part, 3): log brightness, and chroma over brightness

    def likeness(self, other: "Appearance") -> float:
        """The patterns' correlation."""
        return float(self.pattern @ other.pattern)

    def colour_gap(self, other: "Appearance") -> float:
        """The worst part doesn't count, since someone may be standing in front of it."""
        gaps = self.colours - other.colours
        gaps[:, 0] -= 0.7 * gaps[1, 0]  # people walk from shade into light
        return float(np.sort(np.linalg.norm(gaps * (0.35, 1, 1), axis=1))[:-1].mean())

    def blended(self, newer: "Appearance") -> "Appearance":
        pattern = self.pattern + newer.pattern
        return Appearance(
            pattern / (np.linalg.norm(pattern) + 1e-6), 0.7 * self.colours + 0.3 * newer.colours
        )


def appearance_of(planes: Sequence[np.ndarray], x: float, y: float, size: float) -> Appearance:
    """From Y, U and V planes, for the face of that size centred on (x, y)."""
    step = size / _GRID / 2
    matrix = np.array([[step, 0, x - _COLUMNS * step], [0, step, y - 20 * step]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    views = [
        cv2.warpAffine(
            plane,
            matrix / shrink,
            (2 * _COLUMNS, 2 * _ROWS),
            flags=flags,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for plane, shrink in zip(planes, (1, 2, 2), strict=True)
    ]
    grid = cv2.resize(cv2.merge(views), (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
    means = np.array(
        [cv2.mean(grid[top:bottom, left:right])[:3] for top, bottom, left, right in _PARTS]
    )
    colours = np.column_stack(
        [np.log(means[:, 0] + 8), 2 * (means[:, 1:] - 128) / (means[:, :1] + 16)]
    )
    head = np.log(grid[2:18, 3:15, 0].astype(np.float32) + 8)
    pattern = (head - cv2.GaussianBlur(head, (0, 0), 3)).ravel()
    pattern -= pattern.mean()
    return Appearance(pattern / (np.linalg.norm(pattern) + 1e-6), colours)
