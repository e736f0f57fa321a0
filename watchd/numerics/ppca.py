"""Probabilistic PCA, fitted by EM: t = W x + mean + noise."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

__all__ = ["PPCA", "em_steps"]

_LEAST_NOISE = 1e-9  # of the mean variance; keeps flat or low-rank data invertible


def em_steps(
    centred: np.ndarray, components: int, seed: int = 0
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield W (d, q) and the noise variance after each EM step. No d x d matrix is formed."""
    count, dimensions = centred.shape
    total = float(np.einsum("ij,ij->", centred, centred, dtype=np.float64)) / count
    floor = _LEAST_NOISE * (total / dimensions or 1.0)
    noise = max(1e-3 * total / dimensions, floor)
    identity = np.eye(components)
    loadings = np.random.default_rng(seed).normal(size=(dimensions, components))
    loadings *= np.sqrt(total) / dimensions
    while True:
        spread = centred.T @ (centred @ loadings.astype(centred.dtype)) / count  # S W
        inverse = np.linalg.inv(noise * identity + loadings.T @ loadings)
        loadings = spread @ np.linalg.inv(noise * identity + inverse @ (loadings.T @ spread))
        noise = max((total - float(np.sum(spread @ inverse * loadings))) / dimensions, floor)
        yield loadings, noise


@dataclass(frozen=True)
class PPCA:
    mean: np.ndarray  # (d,)
    axes: np.ndarray  # (d, q), orthonormal, strongest first
    variances: np.ndarray  # (q,), along the axes, noise included
    noise: float  # the variance in every other direction

    @classmethod
    def fit(
        cls, data: np.ndarray, components: int, tolerance: float = 1e-4, steps: int = 200
    ) -> Self:
        """Fit to (n, d) samples, with fewer components if the data can't support that many."""
        count, dimensions = data.shape
        if count < 2 or dimensions < 2 or components < 1 or not np.isfinite(data).all():
            raise ValueError("PPCA needs a component and two finite samples of two dimensions")
        components = min(components, count - 1, dimensions - 1)
        mean = data.mean(axis=0)
        centred = data - mean
        previous = np.inf
        for step, (loadings, noise) in enumerate(islice(em_steps(centred, components), steps)):  # noqa: B007
            if step >= 5 and abs(previous - noise) < tolerance * noise:
                break
            previous = noise
        # EM finds W's span long before its scale, so finish exactly inside the span.
        span = np.linalg.qr(loadings)[0]
        inside = centred @ span
        variances, turn = np.linalg.eigh(inside.T @ inside / count)
        total = float(np.einsum("ij,ij->", centred, centred, dtype=np.float64)) / count
        floor = _LEAST_NOISE * (total / dimensions or 1.0)
        noise = max((total - float(variances.sum())) / (dimensions - components), floor)
        return cls(mean, span @ turn[:, ::-1], np.maximum(variances[::-1], noise), noise)

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}.{key}": np.asarray(value, np.float32) for key, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, name: str, arrays: Mapping[str, np.ndarray]) -> Self:
        mean, axes, variances = (arrays[f"{name}.{key}"] for key in ("mean", "axes", "variances"))
        return cls(mean, axes, variances, float(arrays[f"{name}.noise"]))

    @property
    def loadings(self) -> np.ndarray:
        """W, (d, q)."""
        return np.asarray(self.axes * np.sqrt(self.variances - self.noise))

    @property
    def log_determinant(self) -> float:
        others = len(self.mean) - len(self.variances)
        return float(np.log(self.variances).sum() + others * np.log(self.noise))

    def project(self, data: np.ndarray) -> np.ndarray:
        """Coordinates along the axes, (n, q)."""
        return np.asarray((data - self.mean) @ self.axes)

    def posterior_mean(self, data: np.ndarray) -> np.ndarray:
        """The likeliest latent x of each sample, (n, q)."""
        return np.asarray(
            self.project(data) * np.sqrt(self.variances - self.noise) / self.variances
        )

    def whiten(self, offsets: np.ndarray) -> np.ndarray:
        """Multiply (n, d) offsets by the inverse square root of the model's covariance."""
        shrink = self.variances**-0.5 - self.noise**-0.5
        return np.asarray(offsets * self.noise**-0.5 + (offsets @ self.axes * shrink) @ self.axes.T)

    def mahalanobis(self, data: np.ndarray) -> np.ndarray:
        """Squared distance: the part inside the span plus the residual over the noise."""
        inside = self.project(data) ** 2
        residual = ((data - self.mean) ** 2).sum(axis=1) - inside.sum(axis=1)
        return np.asarray((inside / self.variances).sum(axis=1) + residual / self.noise)

    def log_likelihood(self, data: np.ndarray) -> np.ndarray:
        constant = self.log_determinant + len(self.mean) * np.log(2 * np.pi)
        return np.asarray(-0.5 * (self.mahalanobis(data) + constant))
