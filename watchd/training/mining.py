"""Finds the non-faces that the cascade takes for faces: clothes, hands, wheels, lettering."""

from collections.abc import Callable

import cv2
import numpy as np

from watchd.detection.pyramid import ROLL, SIZE, Pyramid, X, Y, build_pyramid
from watchd.detection.windows import ASPECT, COLUMNS, LANDMARKS, LOGIT

from .corpus import Corpus, Examples, Scene

__all__ = ["Search", "View", "mine", "overlaps", "random_windows"]

Search = Callable[[Pyramid], np.ndarray]
_FACE_OVERLAP = 0.2


def overlaps(windows: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Intersection over union of each window with the square of each box's size."""
    sizes = np.sqrt(boxes[:, 2] * boxes[:, 3])
    gaps = np.abs(windows[:, None, :2] - (boxes[:, :2] + boxes[:, 2:] / 2))
    own = windows[:, None, SIZE]
    sides = np.clip((own + sizes)[..., None] / 2 - gaps, 0, np.minimum(own, sizes)[..., None])
    shared = sides.prod(axis=2)
    return np.asarray(shared / (own**2 + sizes**2 - shared))


def _non_faces(scene: Scene, windows: np.ndarray) -> np.ndarray:
    height, width = scene.grey.shape
    inside = (np.abs(windows[:, :2] / [width, height] - 0.5) < 0.5).all(axis=1)
    clear = overlaps(windows, scene.boxes).max(axis=1, initial=0) < _FACE_OVERLAP
    return np.asarray(windows[inside & clear])


def _examples(found: dict[int, np.ndarray]) -> Examples:
    windows = np.vstack(list(found.values())).astype(np.float32)
    windows[:, LANDMARKS:], windows[:, ASPECT] = np.nan, 1
    pictures = np.repeat(list(found), [len(rows) for rows in found.values()])
    return Examples(pictures, windows, 1 / (1 + np.exp(-windows[:, LOGIT].astype(np.float64))))


def random_windows(corpus: Corpus, rng: np.random.Generator) -> Examples:
    found = {}
    for picture, scene in enumerate(corpus.scenes):
        windows = np.zeros((10 if scene.portrait else 80, COLUMNS))
        windows[:, :2] = rng.random((len(windows), 2)) * scene.grey.shape[::-1]
        windows[:, SIZE] = 20 * 10 ** (rng.random(len(windows)) ** 2)
        windows[:, LOGIT] = -3
        found[picture] = _non_faces(scene, windows)
    return _examples(found)


class View:
    """A scene at a fresh angle, zoom and hand, which makes a few scenes go a long way."""

    def __init__(self, scene: Scene, roll: float, step: float, mirror: bool) -> None:
        self._roll, self.step, self._hand = roll, step, -1 if mirror else 1
        size = np.array(scene.grey.shape[::-1])
        shown = (size / step).astype(int)
        cosine, sine = step * np.cos(roll), step * np.sin(roll)
        self._turn = np.array([[cosine * self._hand, -sine], [sine * self._hand, cosine]])
        self._shift = size / 2 - self._turn @ shown / 2
        image = cv2.warpAffine(
            scene.grey,
            np.column_stack([self._turn, self._shift + self._turn.sum(axis=1) / 2 - 0.5]),
            tuple(shown),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        self.pyramid = build_pyramid(image)

    def in_scene(self, windows: np.ndarray) -> np.ndarray:
        windows = windows.copy()
        windows[:, [X, Y]] = windows[:, [X, Y]] @ self._turn.T + self._shift
        windows[:, SIZE] *= self.step
        windows[:, ROLL] = self._roll + windows[:, ROLL] * self._hand
        return windows


def mine(corpus: Corpus, search: Search, rng: np.random.Generator) -> Examples:
    found = {}
    for picture, scene in enumerate(corpus.scenes):
        if scene.portrait and rng.random() < 0.7:
            continue
        roll = rng.normal(0, 0.15) if rng.random() < 0.5 else rng.uniform(-np.pi, np.pi)
        view = View(scene, roll, rng.uniform(0.55, 0.9), rng.random() < 0.5)
        found[picture] = _non_faces(scene, view.in_scene(search(view.pyramid)))
    return _examples(found)
