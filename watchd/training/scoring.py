"""When a detection counts as a labelled face."""

import numpy as np

__all__ = ["matches"]


def matches(found: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(found, labels) of bool, for boxes: the centre is inside and the width within twofold."""
    centres = (found[:, :2] + found[:, 2:4] / 2)[:, None]
    inside = ((centres >= labels[:, :2]) & (centres <= labels[:, :2] + labels[:, 2:4])).all(axis=2)
    widths = found[:, None, 2]
    return np.asarray(inside & (widths <= 2 * labels[:, 2]) & (2 * widths >= labels[:, 2]))
