"""Trains the whole cascade, a stage at a time, with a checkpoint after each."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from watchd import paths
from watchd.detection import coarse
from watchd.detection.cascade import thin
from watchd.detection.model import SHIPPED, Model, layer_arrays, read_layers
from watchd.detection.pyramid import Pyramid
from watchd.detection.verifier import verify
from watchd.errors import WatchdError
from watchd.numerics.network import Layer, Network, pack

from .corpus import Corpus, Scene, read_empty_scenes, read_scenes
from .stages import COARSE, GLANCE, VERIFIER, Recipe, train_stage
from .teacher import FILE_NAME, Teacher
from .templates import harvest, train_matcher
from .thresholds import OPEN, calibrate

__all__ = ["train_detector", "train_from_folders"]

log = logging.getLogger(__name__)


def _scan(network: Network, pyramid: Pyramid) -> np.ndarray:
    return thin(coarse.scan(pyramid, network, 40.0, -2.0), 150)


def train_detector(scenes: Sequence[Scene], checkpoints: Path, effort: float, seed: int) -> Model:
    corpus = Corpus([scene for scene in scenes if not scene.calibrates])

    def stage(recipe: Recipe, search: Callable[[Network, Pyramid], np.ndarray]) -> list[Layer]:
        path = checkpoints / f"{recipe.name}.npz"
        if path.exists():
            log.info("%s: taken from %s", recipe.name, path)
        else:
            layers = train_stage(recipe, corpus, search, effort, seed)
            np.savez(path, **layer_arrays(recipe.name, layers))
        with np.load(path) as file:
            return read_layers(recipe.name, dict(file))

    def glance(network: Network, pyramid: Pyramid) -> np.ndarray:
        return thin(verify(pyramid, network, GLANCE.side, _scan(coarse_network, pyramid)), 40)

    def look(network: Network, pyramid: Pyramid) -> np.ndarray:
        return verify(pyramid, network, VERIFIER.side, glance(glance_network, pyramid)[:15])

    coarse_network = pack(coarse_layers := stage(COARSE, _scan))
    glance_network = pack(glance_layers := stage(GLANCE, glance))
    verifier_layers = stage(VERIFIER, look)

    rng = np.random.default_rng(seed)
    passes, steps = max(4, round(8 * effort)), max(20, round(2000 * effort))
    survivors = harvest(corpus.scenes, lambda view: _scan(coarse_network, view)[:40], passes, rng)
    faces, others = train_matcher(survivors, steps, rng)
    model = Model(coarse_layers, faces, others, glance_layers, verifier_layers, OPEN)
    held_out = [scene for scene in scenes if scene.calibrates and len(scene.boxes)]
    return replace(model, thresholds=calibrate(model, held_out, rng))


def train_from_folders(
    data: Path, empty: Sequence[Path], out: Path, effort: float, seed: int
) -> Path:
    """Gives the weights' file. A run that was cut short resumes after its last finished stage."""
    teacher = paths.model_dir() / FILE_NAME
    needed = [
        data / part
        for part in ("wider/train", "wider/train.csv", "lfw", "lfw-landmarks.csv", "backgrounds")
    ]
    for path in (*needed, teacher, *empty):
        if not path.exists():
            raise WatchdError(f"{path} is missing: see docs/training.md")
    torch.set_num_threads(1)  # sums in a fixed order, so that a seed gives one result
    scenes = read_scenes(data, Teacher(teacher)) + read_empty_scenes([data / "backgrounds", *empty])
    recipe = repr(([(scene.name, int(scene.grey.sum())) for scene in scenes], effort, seed))
    checkpoints = out / f"checkpoints-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    checkpoints.mkdir(parents=True, exist_ok=True)
    train_detector(scenes, checkpoints, effort, seed).save(out / SHIPPED.name)
    return out / SHIPPED.name
