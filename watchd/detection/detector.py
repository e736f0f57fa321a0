"""`watchd.Detector`: an image in, faces out."""

import logging
import math
import threading
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from .cascade import Cascade
from .model import SHIPPED, Model
from .pyramid import ROLL, SIZE, X, Y, build_pyramid
from .windows import ASPECT, LANDMARKS, LOGIT, UNCERTAINTY

__all__ = ["MIN_FACE_LIMIT", "Detector", "Face"]

log = logging.getLogger(__name__)

MIN_FACE_LIMIT = 10
# Refinement averages the verifier over windows moved by these (x, y, log size, roll).
_NUDGES = np.array(
    [[1, 1, -1, 1], [-1, -1, 0, -1], [0, 0, 0, 0], [1, -1, -2, -1], [-1, 1, 1, 1], [0, 0, -2, 0]]
) * np.array([0.02, 0.02, 0.04, 0.05])


@dataclass(frozen=True, eq=False)
class Face:
    box: tuple[int, int, int, int]  # x, y, width, height; forehead to chin, within the image
    score: float
    landmarks: np.ndarray  # (5, 2): eyes, nose, mouth corners; the image's left one first
    uncertainty: float  # the landmarks' expected error, in face sizes
    window: np.ndarray = field(repr=False)

    def moved(self, x: int, y: int) -> "Face":
        """The same face in an image whose origin lies (x, y) further up and left."""
        window = self.window.copy()
        window[:2] += x, y
        left, top, width, height = self.box
        box = (left + x, top + y, width, height)
        return replace(self, box=box, landmarks=self.landmarks + (x, y), window=window)  # noqa: RUF005


def _checked(image: np.ndarray) -> np.ndarray:
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8:
        given = getattr(image, "dtype", type(image).__name__)
        raise TypeError(f"the image must be a NumPy array of uint8, not {given}")
    if image.ndim == 3 and image.shape[2] == 1:
        return image[:, :, 0]
    if image.ndim != 2 and image.shape[2:] not in ((3,), (4,)):
        raise ValueError(f"the image must be grey (H, W) or BGR (H, W, 3), not {image.shape}")
    return image


def _face(window: np.ndarray, height: int, width: int) -> Face:
    values = window.tolist()
    stretch = math.sqrt(values[ASPECT])
    across, down = values[SIZE] / stretch / 2, values[SIZE] * stretch / 2
    left, right = (min(max(round(values[X] + side), 0), width) for side in (-across, across))
    top, bottom = (min(max(round(values[Y] + side), 0), height) for side in (-down, down))
    return Face(
        (left, top, right - left, bottom - top),
        1 / (1 + math.exp(-values[LOGIT])),
        window[LANDMARKS:UNCERTAINTY].reshape(5, 2),
        values[UNCERTAINTY],
        window,
    )


class Detector:
    """Finds faces from about `min_face` pixels wide. One may be shared between threads."""

    def __init__(
        self, min_face: float = 40, threshold: float = 0.5, weights: str | Path | None = None
    ) -> None:
        if not MIN_FACE_LIMIT <= min_face < math.inf:
            raise ValueError(f"min_face must be at least {MIN_FACE_LIMIT} pixels, not {min_face}")
        if not 0 < threshold < 1:
            raise ValueError(f"threshold must lie between 0 and 1, not {threshold}")
        margin = math.log(threshold / (1 - threshold))
        self.cascade = Cascade(Model.load(Path(weights or SHIPPED)), min_face, margin)
        self._warm = False

    def warm_up(self) -> None:
        """Load the kernels now, so that the first frame isn't late. Says so if that is slow."""
        if self._warm:
            return
        self._warm = True
        notice = threading.Timer(
            3, log.info, ["compiling the detector's kernels, which happens once"]
        )
        notice.start()
        pyramid, windows = build_pyramid(np.zeros((64, 64), np.uint8)), np.empty(0)
        for stage in self.cascade.stages.values():
            windows = stage(pyramid, windows)
        notice.cancel()

    def detect(self, image: np.ndarray) -> list[Face]:
        """The faces in a grey or BGR uint8 image, surest first."""
        image = _checked(image)
        if image.size == 0:
            return []
        windows = self.cascade.find(build_pyramid(image))
        faces = (_face(window, *image.shape[:2]) for window in windows)
        return [face for face in faces if min(face.box[2:]) > 0]

    def refine(self, image: np.ndarray, face: Face, passes: int = len(_NUDGES)) -> Face:
        """The face with steadier landmarks, for the few that get described."""
        reach = 1.5 * face.window[SIZE]
        left, top = (max(0, int(centre - reach)) for centre in face.window[:2])
        region = _checked(image)[
            top : int(face.window[Y] + reach), left : int(face.window[X] + reach)
        ]
        windows = np.tile(face.moved(-left, -top).window, (passes, 1))
        windows[:, :2] += _NUDGES[:passes, :2] * face.window[SIZE]
        windows[:, SIZE] *= np.exp(_NUDGES[:passes, SIZE])
        windows[:, ROLL] += _NUDGES[:passes, ROLL]
        mean = self.cascade.look(build_pyramid(region), windows).mean(axis=0)
        landmarks = mean[LANDMARKS:UNCERTAINTY].reshape(5, 2) + np.array([left, top])
        return replace(face, landmarks=landmarks, uncertainty=float(mean[UNCERTAINTY]))
