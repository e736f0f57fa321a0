"""Fits a describer's background model, and calibrates it on people that the fit didn't see."""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from watchd.numerics.ppca import PPCA
from watchd.recognition.background import (
    COHORT,
    FLOOR_SIZES,
    USUAL_RATE,
    Background,
    Calibration,
    unit,
)

__all__ = ["Samples", "fit_projection", "train_background"]

_LONGEST = 256  # dimensions kept
_FOLDS = 3
_SAME_CAMERA_RATE = 0.003  # strangers named among people photographed alike; the goal is 0.005
_SAFETY = 1.5  # the fitted tail is made this much heavier, since a visit gets several tries


class Samples(NamedTuple):
    descriptors: np.ndarray  # (n, d)
    people: np.ndarray  # (n,)

    def where(self, chosen: np.ndarray) -> "Samples":
        return Samples(self.descriptors[chosen], self.people[chosen])


def fit_projection(samples: Samples, within_components: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and the map that whitens variation within people and weighs that between them."""
    mean = samples.descriptors.mean(axis=0)
    basis = np.eye(len(mean))
    if len(mean) > _LONGEST:
        basis = PPCA.fit(samples.descriptors, _LONGEST, steps=12).axes
    points = (samples.descriptors - mean) @ basis
    _, rows, counts = np.unique(samples.people, return_inverse=True, return_counts=True)
    centres = np.zeros((len(counts), points.shape[1]))
    np.add.at(centres, rows, points / counts[rows, None])
    several = counts[rows] > 1
    offsets = (points - centres[rows])[several] / np.sqrt(1 - 1 / counts[rows][several, None])
    within = PPCA.fit(offsets, within_components)
    between = PPCA.fit(within.whiten(centres), 16)

    def weight(variance: np.ndarray | float) -> np.ndarray:
        """A direction's part in the likelihood ratio of two samples, when within is 1."""
        return np.asarray(np.sqrt(variance / (1 + 2 * variance)))

    rest = weight(between.noise)
    weighing = rest * np.eye(len(between.mean))
    weighing += between.axes * (weight(between.variances) - rest) @ between.axes.T
    return mean, within.whiten(basis) @ weighing


def _tail(scores: np.ndarray, start: float, end: float) -> tuple[float, float]:
    """The score that `start` of them exceed, and the exponential scale from there to `end`."""
    first, last = np.quantile(scores, [1 - start, 1 - end])
    return float(first), float(last - first) / math.log(start / end)


def _log_odds(same: np.ndarray, different: np.ndarray) -> tuple[float, float]:
    """Logistic regression at the odds of a gallery of 100, which is where it must be right."""
    counts, edges = np.histogram(different, 2000)
    middles, shares, prior = (edges[1:] + edges[:-1]) / 2, counts / len(different), 1e-3

    def loss(line: np.ndarray) -> float:
        missed = -special.log_expit(line[0] * same + line[1]).mean()
        return float(missed - shares @ special.log_expit(-line[0] * middles - line[1]) / prior)

    slope, offset = optimize.minimize(loss, [30, -10], method="Nelder-Mead").x
    return float(slope), float(offset - math.log(prior))


def _floor(
    vectors: Samples, probes: Samples, size: int, calibration: Calibration, rng: np.random.Generator
) -> float:
    """The threshold for strangers from the same studio as `size` enrolled people."""
    names, scores = np.unique(vectors.people), []
    for draw in range(300):
        enrolled = rng.choice(names, size, replace=False)
        photos = [rng.permutation(vectors.descriptors[vectors.people == name]) for name in enrolled]
        templates = unit(np.array([own[: 1 + 2 * (draw % 2)].sum(axis=0) for own in photos]))
        strangers = probes.descriptors[~np.isin(probes.people, enrolled)]
        ranked = -np.sort(-strangers @ templates.T, axis=1)[:, : COHORT + 1]
        scores.append(ranked[:, 0] - calibration.crowding(ranked, size))
    # So few people have few look-alikes among them: the tail is extended, not read off.
    start, scale = _tail(np.concatenate(scores), 0.05, 0.005)
    return start + scale * math.log(0.05 / _SAME_CAMERA_RATE)


def train_background(
    photos: Samples,
    varied: Samples,
    studios: list[tuple[Samples, Samples]],
    within_components: int,
    seed: int,
) -> Background:
    """`photos` are as people enrol them, `varied` the same under other conditions.

    Each studio has its photos, and the same as small, poor frames.
    """
    rng = np.random.default_rng(seed)
    everything = Samples(*map(np.concatenate, zip(photos, varied, strict=True)))
    same, different = [], []
    for fold in range(_FOLDS):
        mean, projection = fit_projection(
            everything.where(everything.people % _FOLDS != fold), within_components
        )
        held = photos.where(photos.people % _FOLDS == fold)
        vectors = unit((held.descriptors - mean) @ projection)
        first, second = np.triu_indices(len(vectors), 1)
        similarities, alike = (
            (vectors @ vectors.T)[first, second],
            held.people[first] == held.people[second],
        )
        same.append(similarities[alike])
        different.append(similarities[~alike])
    genuine, impostors = np.concatenate(same), np.concatenate(different)
    start, scale = _tail(impostors, USUAL_RATE, 2e-5)
    mismatch = min(float(np.quantile(genuine, 0.005)), float(np.quantile(impostors, 0.995)))
    calibration = Calibration(
        float(impostors.std()),
        start + scale * math.log(_SAFETY),
        scale,
        *_log_odds(genuine, impostors),
        mismatch,
        0,
        0,
        (),
    )
    mean, projection = fit_projection(everything, within_components)
    embedded = [
        [Samples(unit((s.descriptors - mean) @ projection), s.people) for s in studio]
        for studio in studios
    ]
    floors, against_clear, against_small = (
        np.array(
            [
                max(_floor(s[own], s[seen], size, calibration, rng) for s in embedded)
                for size in FLOOR_SIZES
            ]
        )
        for own, seen in ((0, 0), (0, 1), (1, 1))
    )
    calibration = calibration._replace(
        relief=max(0.0, float(np.mean(floors - against_clear))),
        surcharge=max(0.0, float(np.mean(against_small - floors))),
        floors=tuple(floors),
    )
    return Background(mean, projection, calibration)
