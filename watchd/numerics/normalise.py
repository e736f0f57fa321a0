"""Take the lighting out of grey patches: plane fit, equalisation, local contrast."""

import numpy as np

from .jit import kernel
from .network import ONE

__all__ = ["CONTRAST_MARGIN", "equalise", "local_contrast", "normalise", "remove_plane"]

CONTRAST_MARGIN = 3
_BOX = 2 * CONTRAST_MARGIN + 1
_NOISE = 2.5  # grey levels; flatter regions are not amplified further


@kernel
def remove_plane(patch: np.ndarray) -> np.ndarray:
    """Subtract the least-squares plane from a uint8 patch, giving float32.

    On a centred grid 1, x and y are orthogonal, so the fit is three dot products.
    """
    height, width = patch.shape
    total = along_x = along_y = 0
    for y in range(height):
        row_total = 0
        for x in range(width):
            row_total += patch[y, x]
            along_x += patch[y, x] * (2 * x - width + 1)
        total += row_total
        along_y += row_total * (2 * y - height + 1)
    area = height * width
    slope_x = 6 * along_x / max(1, area * (width * width - 1))
    slope_y = 6 * along_y / max(1, area * (height * height - 1))
    corner = total / area - slope_x * (width - 1) / 2 - slope_y * (height - 1) / 2
    ramp = (np.arange(width) * slope_x).astype(np.float32)
    residual = np.empty((height, width), np.float32)
    for y in range(height):
        level = np.float32(corner + slope_y * y)
        for x in range(width):
            residual[y, x] = np.float32(patch[y, x]) - level - ramp[x]
    return residual


@kernel
def equalise(residual: np.ndarray, out: np.ndarray) -> None:
    """Replace each value by its rank, at zero mean and unit variance in fixed point.

    Values are binned to whole grey levels; those in one bin share their middle rank.
    """
    height, width = residual.shape
    values = residual.reshape(-1)
    bins = np.empty(len(values), np.uint16)
    for index in range(len(values)):
        bins[index] = np.int32(min(max(values[index] + np.float32(256.5), np.float32(0)), 511))
    table = np.zeros(512, np.int32)
    for index in range(len(bins)):
        table[bins[index]] += 1
    scale, below = ONE * np.sqrt(3.0) / len(bins), 0
    for level in range(bins.min(), bins.max() + 1):
        count = table[level]
        table[level] = np.int32((2 * below + count - len(bins)) * scale)
        below += count
    for y in range(height):
        row = bins[y * width :]
        for x in range(width):
            out[y, x] = table[row[x]]


@kernel
def normalise(patch: np.ndarray, out: np.ndarray) -> None:
    """The detection paper's normalisation: plane fit, then histogram equalisation."""
    equalise(remove_plane(patch), out)


@kernel
def local_contrast(image: np.ndarray, out: np.ndarray) -> None:
    """Each pixel's height above the plane fitted to its 7x7 box, over the box's deviation.

    At the centre of a box that plane equals the mean. `image` is contiguous uint8;
    `out` is smaller by `CONTRAST_MARGIN` on every side.
    """
    height, width = image.shape
    if height < _BOX or width < _BOX:
        return
    # Treating the rows as one line keeps the vector loops long, even in a small patch.
    # Unsigned indices spare Numba the test for negative ones, which blocks vectorising.
    pixels = image.reshape(-1)
    length = (height - _BOX + 1) * width
    sums, squares = np.empty(length, np.float32), np.empty(length, np.float32)
    for index in range(length):
        total = square = np.float32(0)
        for step in range(_BOX):
            value = np.float32(pixels[np.uint64(index + step * width)])
            total += value
            square += value * value
        sums[index], squares[index] = total, square
    centres = pixels[CONTRAST_MARGIN * (width + 1) :]
    area, floor = np.float32(_BOX**2), np.float32((_NOISE * _BOX**2) ** 2)
    line = np.empty(length, np.int16)
    for index in range(length - _BOX + 1):
        total = square = np.float32(0)
        for step in range(_BOX):
            total += sums[np.uint64(index + step)]
            square += squares[np.uint64(index + step)]
        spread = np.sqrt(area * square - total * total + floor)
        line[index] = np.int32(
            (area * np.float32(centres[index]) - total) * np.float32(ONE) / spread
        )
    for y in range(height - _BOX + 1):
        row = line[y * width :]
        for x in range(width - _BOX + 1):
            out[y, x] = row[x]
