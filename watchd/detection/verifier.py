"""The last stages: small networks that judge one window each and refine it."""

import numpy as np

from watchd.numerics.jit import kernel
from watchd.numerics.network import Network, run
from watchd.numerics.normalise import CONTRAST_MARGIN, local_contrast, normalise

from .pyramid import ROLL, SIZE, Pyramid, X, Y, sample
from .windows import correct

__all__ = ["GLANCE_SIDE", "SPAN", "VERIFIER_SIDE", "prepare", "verify"]

GLANCE_SIDE, VERIFIER_SIDE = 24, 48
SPAN = 1.6  # a patch is this many face sizes wide: hair, ears and neck are evidence
_BATCH = 6  # fills the kernel's tile in the last layers, and stays in cache


@kernel
def prepare(patch: np.ndarray, out: np.ndarray) -> None:
    """A patch with its contrast margin becomes two channels: equalised and local contrast."""
    inner = patch[CONTRAST_MARGIN:-CONTRAST_MARGIN, CONTRAST_MARGIN:-CONTRAST_MARGIN]
    normalise(inner, out[:, :, 0])
    local_contrast(patch, out[:, :, 1])


@kernel
def verify(pyramid: Pyramid, network: Network, side: int, windows: np.ndarray) -> np.ndarray:
    """The windows, each rescored and moved onto its face."""
    windows = windows.copy()
    patch = np.empty((side + 2 * CONTRAST_MARGIN, side + 2 * CONTRAST_MARGIN), np.uint8)
    for first in range(0, len(windows), _BATCH):
        batch = windows[first : first + _BATCH]
        inputs = np.empty((len(batch), side, side, 2), np.int16)
        for index, window in enumerate(batch):
            sample(pyramid, window[X], window[Y], window[SIZE] * SPAN / side, window[ROLL], patch)
            prepare(patch, inputs[index])
        outputs = run(network, inputs)
        for index, window in enumerate(batch):
            correct(window, outputs[index, 0, 0])
    return windows
