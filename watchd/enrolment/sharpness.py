"""How much of a face survives in an aligned crop.

The limits are from LFW's training people, under Gaussian blur at 250 px. Every photo as taken is
over 0.46, and 19 in 20 are over 0.35 at radius 3. All are under it at radius 7, where SFace no
longer knows them.
"""

import cv2
import numpy as np

__all__ = ["SMEAR", "SOFT", "band", "grade", "sharpness"]

SMEAR, SOFT, _CRISP = 0.35, 0.42, 0.75


def band(crop: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    """The face's detail between two scales, in pixels."""
    grey = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY).astype(np.float32)
    sharper, softer = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (fine, coarse))
    return np.asarray((sharper - softer)[36:104, 28:84])


def sharpness(crop: np.ndarray) -> float:
    """Features against shading. The finest detail is left out, since noise would pass for it."""
    return float(band(crop, 1.5, 3).std() / (band(crop, 4, 8).std() + 1e-3))


def grade(crop: np.ndarray, quality: float = 1) -> float:
    return quality * min(1.0, sharpness(crop) / _CRISP)
