"""The stages in order. Each takes the windows that survived the one before."""

from collections.abc import Callable

import numpy as np

from watchd.numerics.network import pack

from . import coarse, matcher
from .model import Model
from .pyramid import SIZE, Pyramid, X, Y
from .verifier import GLANCE_SIDE, VERIFIER_SIDE, verify
from .windows import ASPECT, COLUMNS, LOGIT, apart_from, suppress

__all__ = ["Cascade", "Stage", "thin"]

Stage = Callable[[Pyramid, np.ndarray], np.ndarray]

_WIDTH_TOLERANCE = 0.76  # two labellers' widths for one face can differ this much
_DOUBT = 1.5  # log-odds either side of the threshold within which the verifier looks again
_SAME_FACE = 0.35, 0.65  # shares of the union, and of the smaller window
_GLANCE_SHARE = 0.25  # of the final score; the two networks make different mistakes


def thin(windows: np.ndarray, most: int) -> np.ndarray:
    """Drop near copies, but keep rival guesses at a face's size."""
    return suppress(windows, 0.45, 1.0, most)


class Cascade:
    def __init__(self, model: Model, min_face: float, margin: float = 0) -> None:
        """`margin` moves the last threshold, in log-odds."""
        self.min_face, self._margin = float(min_face), margin
        self.thresholds = model.thresholds
        self.coarse_network = pack(model.coarse)
        self.templates = matcher.pack_templates(model.faces, model.others)
        self.glance_network, self.verifier_network = pack(model.glance), pack(model.verifier)
        self.stages: dict[str, Stage] = {
            "coarse": self.scan,
            "matcher": self.match,
            "glance": self.glance,
            "verifier": self.verify,
        }

    def find(self, pyramid: Pyramid) -> np.ndarray:
        """Windows of faces, best first, with log-odds that are 0 at the default threshold."""
        windows = np.empty(0)
        for stage in self.stages.values():
            windows = stage(pyramid, windows)
            if not len(windows):
                return self._close_up(pyramid, windows)
        return windows

    def _close_up(self, pyramid: Pyramid, nothing: np.ndarray) -> np.ndarray:
        """A portrait cut inside the face has no outline for the early stages to go by."""
        _, height, width = pyramid.octaves[0].tolist()
        if not 0.9 * width <= height <= 1.6 * width:
            return nothing
        whole = np.zeros((1, COLUMNS))
        whole[0, [X, Y, SIZE]] = width / 2, height / 2, 1.2 * (width * height) ** 0.5
        return self._judge(pyramid, self.look(pyramid, whole))

    def scan(self, pyramid: Pyramid, _nothing: np.ndarray) -> np.ndarray:
        windows = coarse.scan(pyramid, self.coarse_network, self.min_face, self.thresholds.coarse)
        _, height, width = pyramid.octaves[0].tolist()
        return thin(windows, 30 + int(height * width / self.min_face**2))

    def match(self, pyramid: Pyramid, windows: np.ndarray) -> np.ndarray:
        ratios = matcher.match(self.templates, matcher.cut(pyramid, windows))
        windows[:, LOGIT] += self.thresholds.matcher_weight * ratios
        return np.asarray(windows[windows[:, LOGIT] > self.thresholds.matcher])

    def glance(self, pyramid: Pyramid, windows: np.ndarray) -> np.ndarray:
        windows = verify(pyramid, self.glance_network, GLANCE_SIDE, windows)
        return thin(self._passing(windows, self.thresholds.glance), len(windows))

    def verify(self, pyramid: Pyramid, windows: np.ndarray) -> np.ndarray:
        """Rival guesses at a face are looked at only if the best one fails."""
        leaders = suppress(windows, *_SAME_FACE, len(windows))
        faces = self._judge(pyramid, leaders)
        rivals = windows[
            apart_from(windows, leaders, 0.999, 1.0) & apart_from(windows, faces, *_SAME_FACE)
        ]
        if len(rivals):
            faces = np.vstack([faces, self._judge(pyramid, rivals)])
        return suppress(faces, *_SAME_FACE, len(faces))

    def _judge(self, pyramid: Pyramid, windows: np.ndarray) -> np.ndarray:
        prior = _GLANCE_SHARE * windows[:, LOGIT] - self.thresholds.verifier
        windows = self.look(pyramid, windows)
        logits = prior + (1 - _GLANCE_SHARE) * windows[:, LOGIT]
        doubtful = np.flatnonzero(np.abs(logits) < _DOUBT)
        if len(doubtful):
            again = self.look(pyramid, windows[doubtful])
            logits[doubtful] += (
                (1 - _GLANCE_SHARE) * (again[:, LOGIT] - windows[doubtful, LOGIT]) / 2
            )
            windows[doubtful] = again
        windows[:, LOGIT] = logits
        return self._passing(windows, self._margin)

    def look(self, pyramid: Pyramid, windows: np.ndarray) -> np.ndarray:
        """One pass of the verifier."""
        return verify(pyramid, self.verifier_network, VERIFIER_SIDE, windows)

    def _passing(self, windows: np.ndarray, threshold: float) -> np.ndarray:
        wide = windows[:, SIZE] ** 2 >= windows[:, ASPECT] * (_WIDTH_TOLERANCE * self.min_face) ** 2
        return np.asarray(windows[wide & (windows[:, LOGIT] > threshold)])
