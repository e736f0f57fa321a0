"""An image at every halving, and square windows cut from it at any size and angle.

A window is a row of (centre x, centre y, size, roll). Coordinates put a pixel's corner at
whole numbers. A face's size is the square root of its box's area.
"""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from watchd.numerics.jit import kernel

__all__ = ["ROLL", "SIZE", "Pyramid", "X", "Y", "build_pyramid", "octave_for", "sample"]

X, Y, SIZE, ROLL = range(4)
_SMALLEST = 16  # pixels on the shorter side; no octave is halved below this


class Pyramid(NamedTuple):
    pixels: np.ndarray  # every octave, row after row
    octaves: np.ndarray  # a row an octave: first pixel, height, width


def build_pyramid(image: np.ndarray) -> Pyramid:
    """From a uint8 image, grey or BGR."""
    height, width = image.shape[:2]
    octaves, end = [(0, height, width)], height * width
    while min(height, width) >= _SMALLEST:
        height, width = height // 2, width // 2
        octaves.append((end, height, width))
        end += height * width
    pixels = np.empty(end, np.uint8)
    views = [pixels[start : start + h * w].reshape(h, w) for start, h, w in octaves]
    if image.ndim == 3:
        cv2.cvtColor(image, cv2.COLOR_BGR2GRAY, dst=views[0])
    else:
        views[0][:] = image
    for larger, smaller in pairwise(views):
        _halve(larger, smaller)
    return Pyramid(pixels, np.array(octaves, np.int64))


def _halve(larger: np.ndarray, smaller: np.ndarray) -> None:
    height, width = smaller.shape
    even = larger[: 2 * height, : 2 * width]
    cv2.resize(even, (width, height), dst=smaller, interpolation=cv2.INTER_AREA)


@kernel
def octave_for(step: float, octaves: int) -> int:
    """The octave to read at `step` source pixels a sample: neither aliased nor blurred."""
    octave = 0
    while octave < octaves - 1 and step >= 1.5 * (1 << octave):
        octave += 1
    return octave


@kernel
def sample(pyramid: Pyramid, x: float, y: float, step: float, roll: float, out: np.ndarray) -> None:
    """Fill `out` bilinearly with the view centred on (x, y). The image's edges repeat."""
    octave = octave_for(step, len(pyramid.octaves))
    start, height, width = pyramid.octaves[octave]
    image = pyramid.pixels[start : start + height * width].reshape(height, width)
    scale = 65536.0 / (1 << octave)
    cosine, sine = np.cos(roll) * step * scale, np.sin(roll) * step * scale
    half_width, half_height = (out.shape[1] - 1) / 2, (out.shape[0] - 1) / 2
    left = int(x * scale - half_width * cosine + half_height * sine) - 32768
    top = int(y * scale - half_width * sine - half_height * cosine) - 32768
    if roll == 0:
        _sample_upright(image, left, top, int(cosine), out)
    else:
        _sample_rolled(image, left, top, int(cosine), int(sine), out)


@kernel
def _neighbours(position: int, length: int) -> tuple[np.uint64, np.uint64, int]:
    """The two pixels round a 16.16 position, and the second one's weight out of 256."""
    position = min(max(position, 0), (length - 1) << 16)
    first = position >> 16
    return np.uint64(first), np.uint64(min(first + 1, length - 1)), (position >> 8) & 255


@kernel
def _sample_upright(image: np.ndarray, left: int, top: int, step: int, out: np.ndarray) -> None:
    height, width = image.shape
    rows, columns = out.shape
    start = np.int64(_neighbours(left, width)[0])
    stop = np.int64(_neighbours(left + (columns - 1) * step, width)[1]) + 1
    firsts, weights = np.empty(columns, np.uint32), np.empty(columns, np.uint8)
    for column in range(columns):
        first, _, weights[column] = _neighbours(left + column * step, width)
        firsts[column] = np.int64(first) - start
    blend = np.zeros(stop - start + 1, np.uint16)
    for row in range(rows):
        above, below, weight = _neighbours(top + row * step, height)
        for index in range(stop - start):
            at = np.uint64(start + index)
            blend[index] = image[above, at] * (256 - weight) + image[below, at] * weight
        for column in range(columns):
            first, share = np.uint64(firsts[column]), np.int64(weights[column])
            value = blend[first] * (256 - share) + blend[first + np.uint64(1)] * share
            out[row, column] = (value + 32768) >> 16


@kernel
def _sample_rolled(
    image: np.ndarray, left: int, top: int, cosine: int, sine: int, out: np.ndarray
) -> None:
    height, width = image.shape
    pixels, columns = image.reshape(-1), out.shape[1]
    # Only the fetch of the four neighbours can't be vectorised, so it has a loop to itself.
    places = np.empty((3, out.size), np.int32)
    weights, corners = np.empty((2, out.size), np.uint8), np.empty(out.size, np.uint32)
    for row in range(out.shape[0]):
        for column in range(columns):
            x0, x1, across = _neighbours(left + column * cosine - row * sine, width)
            y0, y1, down = _neighbours(top + column * sine + row * cosine, height)
            to = np.uint64(row * columns + column)
            places[0, to], places[1, to] = np.int32(y0) * width + np.int32(x0), x1 - x0
            places[2, to], weights[0, to], weights[1, to] = np.int32(y1 - y0) * width, across, down
    for at in range(out.size):
        first, right, below = (
            np.uint32(places[0, at]),
            np.uint32(places[1, at]),
            np.uint32(places[2, at]),
        )
        upper = pixels[first] | pixels[first + right] << 8
        corners[at] = upper | pixels[first + below] << 16 | pixels[first + below + right] << 24
    flat = out.reshape(-1)
    for at in range(out.size):
        four, across, down = corners[at], weights[0, at], weights[1, at]
        upper = (four & 255) * (256 - across) + (four >> 8 & 255) * across
        lower = (four >> 16 & 255) * (256 - across) + (four >> 24) * across
        flat[at] = (upper * (256 - down) + lower * down + 32768) >> 16
