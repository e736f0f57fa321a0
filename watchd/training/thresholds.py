"""Sets the cascade's thresholds on scenes that trained nothing."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from watchd.detection.cascade import Cascade
from watchd.detection.model import Model, Thresholds
from watchd.detection.windows import LOGIT, corner_boxes
from watchd.progress import track

from .corpus import Scene
from .mining import View
from .scoring import matches
from .templates import WEIGHT

__all__ = ["OPEN", "calibrate"]

log = logging.getLogger(__name__)

OPEN = Thresholds(coarse=-3, matcher=-99, glance=-3, verifier=0, matcher_weight=WEIGHT)
_FALSE_FACES = 0.05  # an image: half the goal, since so few scenes measure it roughly
_LOSSES = {"coarse": 0.002, "matcher": 0.005, "glance": 0.003}  # of the faces finally accepted
_VIEWS = 12


def calibrate(model: Model, scenes: Sequence[Scene], rng: np.random.Generator) -> Thresholds:
    cascade = Cascade(replace(model, thresholds=OPEN), 40, margin=-4)
    false_scores, face_scores = [], []
    for scene in track(list(scenes) * _VIEWS, "Calibrating"):
        view = View(scene, rng.normal(0, 0.1), rng.uniform(0.8, 1.1), rng.random() < 0.5)
        labels = corner_boxes(scene.faces)
        labels = labels[labels[:, 2] >= 40 * view.step]
        windows, best = np.empty(0), []
        for stage in cascade.stages.values():
            windows = stage(view.pyramid, windows)
            boxes = corner_boxes(view.in_scene(windows))
            scores = np.where(matches(boxes, labels), windows[:, LOGIT, None], -99)
            best.append(scores.max(axis=0, initial=-99))
        face_scores.append(np.column_stack(best))
        false_scores.append(windows[~matches(boxes, scene.boxes).any(axis=1), LOGIT])
    ranked = np.sort(np.concatenate([*false_scores, [-4]]))[::-1]
    last = float(ranked[min(int(_FALSE_FACES * len(face_scores)), len(ranked) - 1)])
    faces = np.vstack(face_scores)
    accepted = faces[faces[:, -1] > last]
    log.info("recall on the calibration scenes: %.1f%%", 100 * len(accepted) / max(1, len(faces)))
    if not len(accepted):
        return OPEN
    early = {
        name: max(float(np.quantile(scores, loss)), getattr(OPEN, name))
        for (name, loss), scores in zip(_LOSSES.items(), accepted.T, strict=False)
    }
    return Thresholds(**early, verifier=last, matcher_weight=WEIGHT)
