"""The aligned crop that every describer takes, and how good a look at a face it is."""

import cv2
import numpy as np

__all__ = ["CROP", "REFERENCE", "align", "similarity"]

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


def similarity(landmarks: np.ndarray) -> np.ndarray:
    """The least-squares turn, zoom and shift from crop to image coordinates, as a 2x3 matrix."""
    source, target = landmarks @ [1, 1j], REFERENCE @ [1, 1j]
    centred = source - source.mean()
    turn = np.vdot(centred, centred) / np.vdot(centred, target - target.mean())
    shift = source.mean() - turn * target.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def align(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """A 112x112 crop of a grey or BGR image. Edges repeat where the face is cut off."""
    matrix = similarity(landmarks)
    # A large face is cut out large and then averaged down, or it would alias.
    excess = max(1, round(float(np.hypot(*matrix[:, 0]))))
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
