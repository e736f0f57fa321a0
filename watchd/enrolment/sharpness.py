"""How much of a face survives in an aligned crop.

The limits are from LFW's training people, at 250 px. Every photo as taken is over `SOFT`. Under
Gaussian blur, 9 in 10 are over `SMEAR` at radius 3, and none at radius 7, where SFace no longer
knows them. Under a shake of 25 px, 1 in 40 is.
"""

import cv2
import numpy as np

__all__ = ["SMEAR", "SOFT", "band", "grade", "sharpness"]

SMEAR, SOFT, _CRISP = 0.35, 0.42, 0.75
_ANGLES = np.linspace(0, np.pi, 12, endpoint=False)
_WEAKEST_SCALE = 25  # puts the weakest direction on the scale of those limits


def band(crop: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    """The face's detail between two scales, in pixels."""
    grey = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY).astype(np.float32)
    sharper, softer = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (fine, coarse))
    return np.asarray((sharper - softer)[36:104, 28:84])


def sharpness(crop: np.ndarray) -> float:
    """Features against shading. The finest detail is left out, since noise would pass for it."""
    features, shading = band(crop, 1.5, 3), band(crop, 4, 8).std() + 1e-3
    return float(min(features.std(), _WEAKEST_SCALE * _weakest(features)) / shading)


def _weakest(detail: np.ndarray) -> float:
    """A shake wipes out the detail along it, and leaves what lies across it."""
    dy, dx = np.gradient(detail)
    (dyy, dxy), dxx = np.gradient(dy), np.gradient(dx, axis=1)
    steps = zip(np.cos(_ANGLES), np.sin(_ANGLES), strict=True)
    bends = [(x * x * dxx + 2 * x * y * dxy + y * y * dyy).std() for x, y in steps]
    # Counted against the strongest too, so that a small face, which is evenly soft, passes.
    return float(min(bends) ** 2 / (max(bends) + 1e-6))


def grade(crop: np.ndarray, quality: float = 1) -> float:
    return quality * min(1.0, sharpness(crop) / _CRISP)
