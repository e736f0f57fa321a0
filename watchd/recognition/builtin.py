"""The describer that needs no download: oriented energy of the papers' normalised pixels."""

import cv2
import numpy as np
from scipy import fft

from watchd.numerics.normalise import normalise

__all__ = ["Builtin"]

_SIDE, _CELLS = 64, 14
_FREQUENCIES = (0.32, 0.22, 0.15)  # cycles a pixel
_DIRECTIONS = 8


def _log_gabor_bank() -> np.ndarray:
    waves = np.fft.fftfreq(_SIDE) + 1j * np.fft.fftfreq(_SIDE)[:, None] + 1e-9
    tunings = [
        f * np.exp(1j * np.pi * turn / _DIRECTIONS)
        for f in _FREQUENCIES
        for turn in range(_DIRECTIONS)
    ]
    return np.array(
        [np.exp(-(np.abs(np.log(waves / tuning)) ** 2) / 0.18) for tuning in tunings], np.float32
    )


class Builtin:
    name, cheap, mirrors = "builtin", True, False

    def __init__(self) -> None:
        self._bank = _log_gabor_bank()
        self._pooling = cv2.resize(
            np.eye(_SIDE - 4, dtype=np.float32), (_SIDE - 4, _CELLS), interpolation=cv2.INTER_AREA
        )

    def describe(self, crop: np.ndarray) -> np.ndarray:
        grey = cv2.resize(
            cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), (70, 70), interpolation=cv2.INTER_AREA
        )
        pixels = np.empty((_SIDE, _SIDE), np.int16)
        normalise(grey[5:69, 3:67], pixels)
        # The transform wraps round at the edges, so they are left out.
        energy = np.abs(fft.ifft2(fft.fft2(pixels.astype(np.float32)) * self._bank))[:, 2:-2, 2:-2]
        energy = energy.reshape(len(_FREQUENCIES), _DIRECTIONS, *energy.shape[1:])
        floor = 0.15 * energy.mean(axis=(1, 2, 3), keepdims=True) + 1e-6
        energy /= np.sqrt(np.square(energy).mean(axis=1, keepdims=True)) + floor
        return np.asarray(np.sqrt(self._pooling @ energy @ self._pooling.T).ravel())
