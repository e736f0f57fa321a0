"""The middle stage, the paper's: Mahalanobis distance to face and to non-face templates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from watchd.numerics.jit import kernel
from watchd.numerics.lanes import LANES
from watchd.numerics.network import ONE, Layer, Network, pack, run
from watchd.numerics.normalise import normalise
from watchd.numerics.ppca import PPCA

from .pyramid import SIZE, Pyramid, X, Y, sample

__all__ = ["COMPONENTS", "PIXELS", "SIDE", "SPAN", "Templates", "cut", "match", "pack_templates"]

SIDE = 19
PIXELS = SIDE * SIDE
SPAN = 1.25  # face sizes across a patch
COMPONENTS = LANES - 1  # with the mean, a template fills one vector


class Templates(NamedTuple):
    projections: Network
    terms: np.ndarray  # a row a template: length of the mean, noise variance, log-determinant
    faces: int  # this many templates, the first, are of faces


def pack_templates(faces: Sequence[PPCA], others: Sequence[PPCA]) -> Templates:
    rows, biases, terms = [], [], []
    for template in (*faces, *others):
        length = np.linalg.norm(template.mean)
        # Scaled so, the squared projections come straight off the squared distance.
        axes = template.axes * np.sqrt(1 - template.noise / template.variances)
        rows.append(np.vstack([template.mean / length, axes.T]))
        biases.append(np.append(0, -template.mean @ axes))
        terms.append((length, template.noise, template.log_determinant))
    weights = np.pad(np.vstack(rows), ((0, 0), (0, 1)))[:, None, None, :]
    return Templates(pack([Layer(weights, np.concatenate(biases), 1)]), np.array(terms), len(faces))


@kernel
def cut(pyramid: Pyramid, windows: np.ndarray) -> np.ndarray:
    """Each window's normalised pixels in fixed point, with a zero to make whole pairs."""
    vectors = np.zeros((len(windows), PIXELS + 1), np.int16)
    patch = np.empty((SIDE, SIDE), np.uint8)
    for index, window in enumerate(windows):
        sample(pyramid, window[X], window[Y], window[SIZE] * SPAN / SIDE, 0.0, patch)
        normalise(patch, vectors[index, :PIXELS].reshape(SIDE, SIDE))
    return vectors


@kernel
def match(templates: Templates, vectors: np.ndarray) -> np.ndarray:
    """Log-likelihood ratio of the nearest face template to the nearest non-face template."""
    projected = run(templates.projections, vectors.reshape(len(vectors), 1, 1, PIXELS + 1))
    ratios = np.empty(len(vectors))
    for index in range(len(vectors)):
        energy = 0
        for pixel in range(PIXELS):
            energy += vectors[index, pixel] * vectors[index, pixel]
        face = other = np.inf
        for template in range(len(templates.terms)):
            length, noise, log_determinant = templates.terms[template]
            along = projected[index, 0, 0, template * LANES : (template + 1) * LANES]
            explained = 0
            for axis in range(1, LANES):
                explained += along[axis] * along[axis]
            squared = (energy - explained) / ONE**2 - 2 * length * along[0] / ONE + length**2
            distance = squared / noise + log_determinant
            if template < templates.faces:
                face = min(face, distance)
            else:
                other = min(other, distance)
        ratios[index] = (other - face) / 2
    return ratios
