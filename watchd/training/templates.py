"""The matcher's templates: fitted as in the detection paper, then tuned to tell faces apart."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from watchd.detection import matcher
from watchd.detection.windows import LOGIT
from watchd.errors import WatchdError
from watchd.numerics.clustering import choose_clusters
from watchd.numerics.network import ONE
from watchd.numerics.ppca import PPCA
from watchd.progress import track

from .corpus import Scene
from .mining import Search, View, overlaps

__all__ = ["WEIGHT", "Survivors", "fit_templates", "harvest", "train_matcher"]

log = logging.getLogger(__name__)
WEIGHT = 0.05  # of the likelihood ratio beside the coarse score
_CLUSTERING_COMPONENTS = 20
_FEWEST = 220  # so that the largest of seven clusters can be fitted


class Survivors(NamedTuple):
    """What the coarse stage lets through."""

    vectors: np.ndarray  # fixed point
    logits: np.ndarray
    is_face: np.ndarray


def harvest(
    scenes: Sequence[Scene], search: Search, passes: int, rng: np.random.Generator
) -> Survivors:
    parts = []
    for scene in track(list(scenes) * passes, "Collecting windows"):
        if scene.portrait and rng.random() < 0.6:
            continue
        step = rng.uniform(1, 2) if scene.portrait else rng.uniform(0.55, 1.1)
        view = View(scene, rng.normal(0, 0.15), step, rng.random() < 0.5)
        windows = search(view.pyramid)
        overlap = overlaps(view.in_scene(windows), scene.boxes).max(axis=1, initial=0)
        clear = (overlap > 0.5) | (overlap < 0.2)
        vectors = matcher.cut(view.pyramid, windows[clear])[:, : matcher.PIXELS]
        parts.append((vectors, windows[clear, LOGIT], overlap[clear] > 0.5))
    return Survivors(*map(np.concatenate, zip(*parts, strict=True)))


def fit_templates(
    vectors: np.ndarray,
    rng: np.random.Generator,
    counts: Iterable[int] = range(2, 8),
    components: int = matcher.COMPONENTS,
) -> list[PPCA]:
    """Cluster normalised patches in their main components, then model each cluster in full."""
    points = PPCA.fit(vectors, _CLUSTERING_COMPONENTS).project(vectors)
    labels, separations = choose_clusters(points, counts, rng)
    log.info("J(k): %s", ", ".join(f"{k}: {value:.3f}" for k, value in separations.items()))
    clusters = (vectors[labels == label] for label in range(labels.max() + 1))
    return [PPCA.fit(cluster, components) for cluster in clusters if len(cluster) > 2 * components]


def _tune(
    templates: list[PPCA], faces: int, survivors: Survivors, steps: int, rng: np.random.Generator
) -> list[PPCA]:
    """Gradient steps on each PPCA model, so that it adds what the coarse score doesn't know."""
    import torch

    means, loadings, log_noises = (
        torch.tensor(np.array(values), dtype=torch.float32, requires_grad=True)
        for values in zip(*((t.mean, t.loadings, np.log(t.noise)) for t in templates), strict=True)
    )
    optimiser = torch.optim.Adam([means, loadings, log_noises])
    groups = np.flatnonzero(survivors.is_face), np.flatnonzero(~survivors.is_face)
    labels = (torch.arange(512) < 256).float()
    for step in track(range(steps), "Training matcher"):
        chosen = np.concatenate([rng.choice(group, 256) for group in groups])
        # Without noise the templates learn the few thousand training faces by heart.
        grain = rng.standard_normal((512, matcher.PIXELS)) * rng.random((512, 1))
        offsets = torch.from_numpy(survivors.vectors[chosen] / ONE + grain).float() - means[:, None]
        noises = log_noises.exp()[:, None, None]
        inner = loadings.mT @ loadings + noises * torch.eye(matcher.COMPONENTS)
        along = offsets @ loadings
        residual = offsets.square().sum(2) - (along @ inner.inverse() * along).sum(2)
        log_determinants = inner.logdet() + (matcher.PIXELS - matcher.COMPONENTS) * log_noises
        distances = residual / noises[:, 0] + log_determinants[:, None]
        ratios = (distances[faces:].amin(0) - distances[:faces].amin(0)) / 2
        # Trained at twice the weight, because the ratio is less sure of unseen faces.
        logits = 2 * WEIGHT * ratios + torch.from_numpy(survivors.logits[chosen]).float()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = 0.004 * (1 - step / steps)
        optimiser.step()
    tuned = []
    for mean, loading, noise in zip(means, loadings, log_noises.exp().tolist(), strict=True):
        axes, lengths, _ = np.linalg.svd(loading.detach().numpy(), full_matrices=False)
        tuned.append(PPCA(mean.detach().numpy(), axes, lengths**2 + noise, noise))
    return tuned


def train_matcher(
    survivors: Survivors, steps: int, rng: np.random.Generator
) -> tuple[list[PPCA], list[PPCA]]:
    """Face templates and non-face templates."""
    if min(survivors.is_face.sum(), (~survivors.is_face).sum()) < _FEWEST:
        raise WatchdError("too few examples for the templates: give more scenes, or more --effort")
    faces, others = (
        fit_templates(rng.permutation(survivors.vectors[kind])[:20_000] / ONE, rng)
        for kind in (survivors.is_face, ~survivors.is_face)
    )
    tuned = _tune(faces + others, len(faces), survivors, steps, rng)
    return tuned[: len(faces)], tuned[len(faces) :]
