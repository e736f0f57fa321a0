"""The aligned crop that every describer takes."""

from collections.abc import Sequence

import cv2
import numpy as np

__all__ = ["CROP", "REFERENCE", "align", "fit"]

CROP = 112
# Where SFace expects the eyes, the nose and the mouth corners.
REFERENCE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)


_POINTS = [complex(x, y) for x, y in REFERENCE.tolist()]
_MIDDLE = sum(_POINTS) / 5


def fit(points: Sequence[complex]) -> tuple[complex, complex]:
    """The least-squares turn (with zoom) and shift from crop to image coordinates."""
    middle = sum(points) / 5
    pairs = zip(points, _POINTS, strict=True)
    agreement = sum((point - middle).conjugate() * (ideal - _MIDDLE) for point, ideal in pairs)
    turn = sum(abs(point - middle) ** 2 for point in points) / (agreement or 1)
    return turn, middle - turn * _MIDDLE


def align(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """A 112x112 crop of a grey or BGR image. Edges repeat where the face is cut off."""
    turn, shift = fit([complex(x, y) for x, y in landmarks.tolist()])
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    # A large face is cut out large and then averaged down, or it would alias.
    excess = max(1, round(abs(turn)))
    matrix[:, :2] /= excess
    matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
    crop = cv2.warpAffine(
        image,
        matrix,
        (CROP * excess, CROP * excess),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cv2.resize(crop, (CROP, CROP), interpolation=cv2.INTER_AREA)
