"""The first stage: small learned templates over the whole image, at every scale."""

import numpy as np

from watchd.numerics.jit import kernel
from watchd.numerics.network import ONE, Network, run
from watchd.numerics.normalise import CONTRAST_MARGIN, local_contrast

from .pyramid import SIZE, Pyramid, X, Y, sample
from .windows import COLUMNS, LOGIT, correct

__all__ = ["FACE", "SIDE", "STRIDE", "level_steps", "scan"]

SIDE = 20  # a window, in pixels of its level
FACE = 12.5  # the size of the face that a window expects
STRIDE = 4


@kernel
def level_steps(height: int, width: int, min_face: float) -> np.ndarray:
    """Source pixels a level pixel: from `min_face` wide to a face that overfills the image."""
    first = min_face / 10
    levels = int(np.floor(2 * np.log2(1.9 * min(height, width) / (FACE * first)))) + 1
    return np.asarray(first * np.sqrt(2.0) ** np.arange(max(0, levels)))


@kernel
def scan(pyramid: Pyramid, network: Network, min_face: float, threshold: float) -> np.ndarray:
    """The windows that score above `threshold` and above their four neighbours."""
    _, height, width = pyramid.octaves[0]
    found = np.zeros((256, COLUMNS))
    count = 0
    for step in level_steps(height, width, min_face):
        pitch = STRIDE * step
        rows, columns = int(np.ceil(height / pitch)), int(np.ceil(width / pitch))
        tall, wide = (rows - 1) * STRIDE + SIDE, (columns - 1) * STRIDE + SIDE
        level = np.empty((tall + 2 * CONTRAST_MARGIN, wide + 2 * CONTRAST_MARGIN), np.uint8)
        sample(pyramid, columns * pitch / 2, rows * pitch / 2, step, 0.0, level)
        contrast = np.empty((tall, wide), np.int16)
        local_contrast(level, contrast)
        outputs = run(network, contrast.reshape(1, tall, wide, 1))[0]
        for row in range(rows):
            for column in range(columns):
                score = outputs[row, column, LOGIT]
                if score < threshold * ONE or score < max(
                    outputs[max(row - 1, 0), column, LOGIT],
                    outputs[min(row + 1, rows - 1), column, LOGIT],
                    outputs[row, max(column - 1, 0), LOGIT],
                    outputs[row, min(column + 1, columns - 1), LOGIT],
                ):
                    continue
                if count == len(found):
                    found = np.concatenate((found, np.zeros_like(found)))
                window = found[count]
                window[X], window[Y] = (column + 0.5) * pitch, (row + 0.5) * pitch
                window[SIZE] = FACE * step
                correct(window, outputs[row, column])
                count += 1
    return found[:count]
