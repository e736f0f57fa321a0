"""The recipes of the cascade's three networks, and the loop that trains one."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from watchd.detection import coarse
from watchd.detection.pyramid import Pyramid
from watchd.detection.verifier import GLANCE_SIDE, SPAN, VERIFIER_SIDE, prepare
from watchd.detection.windows import COLUMNS, LANDMARKS
from watchd.numerics.jit import kernel
from watchd.numerics.network import Layer, Network, pack
from watchd.numerics.normalise import CONTRAST_MARGIN, local_contrast
from watchd.progress import track

from .augment import Jitter, render
from .corpus import Corpus, Examples
from .learner import Learner
from .mining import mine, random_windows

__all__ = ["COARSE", "GLANCE", "VERIFIER", "Recipe", "train_stage"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    name: str
    side: int
    face: float
    channels: int
    layers: tuple[tuple[int, int, int], ...]  # side, stride, channels
    outputs: int
    jitter: Jitter
    faces: int  # in a batch, like `others`
    others: int
    steps: int
    ease: float  # how often an easy non-face is drawn, beside 0.5 for a hard one


COARSE = Recipe(
    name="coarse",
    side=coarse.SIDE,
    face=coarse.FACE,
    channels=1,
    layers=((4, 2, 16), (3, 2, 16), (2, 1, 32), (1, 1, 16), (3, 1, 32)),
    outputs=LANDMARKS,
    jitter=Jitter(0.17, 0.24, 0.2, upright=False, tapered=False),
    faces=160,
    others=352,
    steps=15_600,
    ease=0.15,
)
GLANCE = Recipe(
    name="glance",
    side=GLANCE_SIDE,
    face=GLANCE_SIDE / SPAN,
    channels=2,
    layers=((4, 2, 16), (3, 1, 32), (3, 2, 32), (4, 1, 64)),
    outputs=LANDMARKS,
    jitter=Jitter(0.22, 0.35, 0.3, upright=False, tapered=True),
    faces=112,
    others=144,
    steps=16_000,
    ease=0.04,
)
VERIFIER = Recipe(
    name="verifier",
    side=VERIFIER_SIDE,
    face=VERIFIER_SIDE / SPAN,
    channels=2,
    layers=((4, 2, 16), (3, 2, 32), (3, 1, 48), (3, 2, 64), (3, 1, 96), (2, 1, 128)),
    outputs=COLUMNS,
    jitter=Jitter(0.15, 0.25, 0.2, upright=True, tapered=True),
    faces=64,
    others=64,
    steps=36_000,
    ease=0.015,
)
_NON_FACE_JITTER = Jitter(0.06, 0.1, 0.08, upright=True, tapered=True)


@kernel
def _inputs(patches: np.ndarray, channels: int) -> np.ndarray:
    side = patches.shape[1] - 2 * CONTRAST_MARGIN
    inputs = np.empty((len(patches), side, side, channels), np.int16)
    for index in range(len(patches)):
        if channels == 1:
            local_contrast(patches[index], inputs[index, :, :, 0])
        else:
            prepare(patches[index], inputs[index])
    return inputs


def train_stage(
    recipe: Recipe,
    corpus: Corpus,
    search: Callable[[Network, Pyramid], np.ndarray],
    effort: float,
    seed: int,
) -> list[Layer]:
    """Train one network. `search` runs the cascade up to it, to mine its mistakes."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    learner = Learner(recipe.channels, recipe.layers, recipe.outputs)
    faces, others = corpus.faces(recipe.side), random_windows(corpus, rng)
    face_odds, grain = np.cumsum(faces.weights), rng.normal(size=1 << 16)
    steps = max(20, round(recipe.steps * effort))
    rounds = max(1, round(8 * min(1, effort)))
    mining_steps = set((steps * np.linspace(0.02, 0.75, rounds) ** 1.3).astype(int) + 10)

    def draw(
        examples: Examples, odds: np.ndarray, count: int, jitter: Jitter
    ) -> tuple[np.ndarray, ...]:
        chosen = np.searchsorted(odds, rng.random(count) * odds[-1])
        windows = examples.windows[chosen].astype(np.float64)
        side, batch_seed = recipe.side + 2 * CONTRAST_MARGIN, int(rng.integers(1 << 31))
        pictures = examples.pictures[chosen]
        return chosen, *render(
            corpus.atlas, pictures, windows, side, recipe.face, jitter, grain, batch_seed
        )

    losses: list[float] = []
    for step in track(range(steps), f"Training {recipe.name}"):
        if step in mining_steps:
            network = pack(learner.export())
            mined = mine(corpus, lambda pyramid: search(network, pyramid), rng)  # noqa: B023
            others = Examples(*map(np.concatenate, zip(others, mined, strict=True)))
            log.info(
                "%s: %d more non-faces, loss %.3f",
                recipe.name,
                len(mined.windows),
                np.mean(losses[-200:]),
            )
        if step % 50 == 0 or step in mining_steps:
            # The cap keeps the odd unlabelled face from taking over the batches.
            other_odds = np.cumsum(recipe.ease + np.minimum(others.weights, 0.5))
        _, face_patches, targets = draw(faces, face_odds, recipe.faces, recipe.jitter)
        chosen, other_patches, _ = draw(others, other_odds, recipe.others, _NON_FACE_JITTER)
        inputs = _inputs(np.concatenate([face_patches, other_patches]), recipe.channels)
        loss, probabilities = learner.step(
            inputs, targets, min(step / 100 + 0.01, 1 - step / steps)
        )
        others.weights[chosen] = (others.weights[chosen] + probabilities[recipe.faces :]) / 2
        losses.append(loss)
    log.info("%s: loss %.3f", recipe.name, np.mean(losses[-200:]))
    return list(learner.export())
