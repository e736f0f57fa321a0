"""The detection paper's clustering: competitive seeding, Mahalanobis k-means, J(k)."""

from collections.abc import Iterable

import numpy as np

__all__ = ["choose_clusters", "competitive_seeds", "mahalanobis_kmeans", "separation"]

_FLOOR = 1e-3  # of the mean variance, added to every covariance


def competitive_seeds(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Frequency-sensitive competitive learning: frequent winners are handicapped, so none idles."""
    seeds = points[rng.choice(len(points), count, replace=False)].astype(np.float64)
    wins = np.ones(count)
    draws = rng.integers(len(points), size=1000 * count)
    for rate, point in zip(np.linspace(0.1, 0.005, len(draws)), points[draws], strict=True):
        winner = np.argmin(wins * ((seeds - point) ** 2).sum(axis=1))
        seeds[winner] += rate * (point - seeds[winner])
        wins[winner] += 1
    return seeds


def _gaussians(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's mean and inverse covariance."""
    floor = _FLOOR * (points.var(axis=0).mean() or 1.0) * np.eye(points.shape[1])
    clusters = [points[labels == label] for label in range(labels.max() + 1)]
    covariances = [np.cov(cluster.T, bias=True) + floor for cluster in clusters]
    return np.array([cluster.mean(axis=0) for cluster in clusters]), np.linalg.inv(covariances)


def _distances(points: np.ndarray, means: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    offsets = points - means[:, None]
    return np.asarray((offsets @ precisions * offsets).sum(axis=2).T)


def _nearest(distances: np.ndarray) -> np.ndarray:
    """Labels without gaps: a cluster that lost every point is gone."""
    return np.unique(distances.argmin(axis=1), return_inverse=True)[1]


def mahalanobis_kmeans(points: np.ndarray, seeds: np.ndarray, rounds: int = 30) -> np.ndarray:
    """A label for each point."""
    labels = _nearest(((points[:, None] - seeds) ** 2).sum(axis=2))
    for _ in range(rounds):
        means, precisions = _gaussians(points, labels)
        # Without the log-determinant the widest cluster swallows the rest.
        moved = _nearest(_distances(points, means, precisions) - np.linalg.slogdet(precisions)[1])
        if np.array_equal(moved, labels):
            break
        labels = moved
    return labels


def separation(points: np.ndarray, labels: np.ndarray) -> float:
    """J: the inverse of the mean, over clusters, of the worst ratio of spread to distance."""
    means, precisions = _gaussians(points, labels)
    if len(means) < 2:
        return 0.0
    own = _distances(points, means, precisions)[np.arange(len(points)), labels]
    spreads = np.bincount(labels, own) / np.bincount(labels)
    one_way = _distances(means, means, precisions)
    apart = (one_way + one_way.T) / 2
    np.fill_diagonal(apart, np.inf)
    return float(1 / ((spreads[:, None] + spreads) / apart).max(axis=1).mean())


def choose_clusters(
    points: np.ndarray, counts: Iterable[int], rng: np.random.Generator
) -> tuple[np.ndarray, dict[int, float]]:
    """The labels of the best-separated clustering, and J for every count tried."""
    trials = {k: mahalanobis_kmeans(points, competitive_seeds(points, k, rng)) for k in counts}
    scores = {k: separation(points, labels) for k, labels in trials.items()}
    return trials[max(scores, key=lambda k: scores[k])], scores
