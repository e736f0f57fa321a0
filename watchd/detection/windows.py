"""Candidate faces as rows of floats, and the geometry that every stage shares."""

import numpy as np

from watchd.numerics.jit import kernel
from watchd.numerics.network import ONE

from .pyramid import ROLL, SIZE, X, Y

__all__ = [
    "ASPECT",
    "COLUMNS",
    "GAIN",
    "LANDMARKS",
    "LOGIT",
    "UNCERTAINTY",
    "apart_from",
    "corner_boxes",
    "correct",
    "suppress",
]

# A network's outputs come in the same order as a candidate's columns, after X, Y, SIZE, ROLL.
LOGIT, ASPECT, LANDMARKS, UNCERTAINTY, COLUMNS = 4, 5, 6, 16, 17
GAIN = 8  # geometry leaves a network this much enlarged, to use the fixed-point range


@kernel
def correct(window: np.ndarray, outputs: np.ndarray) -> None:
    """Move a window, in place, onto the face that a network saw in it."""
    unit = 1 / (ONE * GAIN)
    x, y, size, roll = window[X], window[Y], window[SIZE], window[ROLL]
    cosine, sine = np.cos(roll) * size * unit, np.sin(roll) * size * unit
    last = UNCERTAINTY if len(outputs) >= COLUMNS else LANDMARKS
    for column in range(LANDMARKS - 2, last, 2):
        at = X if column < LANDMARKS else column
        window[at] = x + outputs[at] * cosine - outputs[at + 1] * sine
        window[at + 1] = y + outputs[at] * sine + outputs[at + 1] * cosine
    window[SIZE] = size * np.exp(min(max(outputs[SIZE] * unit, -1.0), 1.0))
    window[ROLL] = roll + outputs[ROLL] * unit
    window[LOGIT] = outputs[LOGIT] / ONE
    window[ASPECT] = np.exp(outputs[ASPECT] * unit)
    if last == UNCERTAINTY:
        window[UNCERTAINTY] = np.exp(outputs[UNCERTAINTY] / ONE) / GAIN


@kernel
def _repeats(window: np.ndarray, others: np.ndarray, overlap: float, nested: float) -> bool:
    """A repeat shares more than `overlap` of the two squares' union, or `nested` of the smaller."""
    x, y, size = window[X], window[Y], window[SIZE]
    for index in range(len(others)):
        other = others[index, SIZE]
        reach, smaller = (size + other) / 2, min(size, other)
        across = min(reach - abs(x - others[index, X]), smaller)
        if across > 0:
            shared = across * min(reach - abs(y - others[index, Y]), smaller)
            if shared > min(overlap * (size**2 + other**2 - shared), nested * smaller**2):
                return True
    return False


@kernel
def suppress(windows: np.ndarray, overlap: float, nested: float, most: int) -> np.ndarray:
    """The best `most` windows, without those that repeat a better one."""
    kept = np.empty((min(most, len(windows)), COLUMNS))
    count = 0
    for index in np.argsort(-windows[:, LOGIT], kind="mergesort"):
        if count < len(kept) and not _repeats(windows[index], kept[:count], overlap, nested):
            for column in range(COLUMNS):
                kept[count, column] = windows[index, column]
            count += 1
    return kept[:count]


@kernel
def apart_from(
    windows: np.ndarray, others: np.ndarray, overlap: float, nested: float
) -> np.ndarray:
    """Which windows repeat none of the others."""
    apart = np.empty(len(windows), np.bool_)
    for index in range(len(windows)):
        apart[index] = not _repeats(windows[index], others, overlap, nested)
    return apart


def corner_boxes(windows: np.ndarray) -> np.ndarray:
    """Rows of [x, y, width, height]."""
    stretch = np.sqrt(windows[:, ASPECT])
    width, height = windows[:, SIZE] / stretch, windows[:, SIZE] * stretch
    return np.column_stack([windows[:, X] - width / 2, windows[:, Y] - height / 2, width, height])
