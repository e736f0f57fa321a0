"""OpenCV Zoo's SFace: finding it, fetching it, running it."""

import hashlib
import sys
from pathlib import Path

import cv2
import numpy as np

from watchd import paths
from watchd.errors import WatchdError

from .download import download

__all__ = ["FILE_NAME", "SFace", "can_run", "fetch", "load", "remedy"]

REPOSITORY = "opencv/face_recognition_sface"
FILE_NAME = "face_recognition_sface_2021dec_int8bq.onnx"
SHA256 = "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee"
_MOST_BYTES = 20 << 20
_OLDEST_OPENCV = 4, 11  # before it, cv2.dnn can't read weights that are quantised in blocks


class SFace:
    name, cheap, mirrors = "sface", False, True

    def __init__(self, model: bytes) -> None:
        self._network = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))

    def describe(self, crop: np.ndarray) -> np.ndarray:
        """A dim face is brightened first: SFace was trained on well-exposed photos."""
        highlight = float(np.quantile(crop[30:105:2, 25:87:2].max(axis=2), 0.98))
        return self.infer(cv2.convertScaleAbs(crop, alpha=max(1, 200 / max(highlight, 50))))

    def infer(self, crop: np.ndarray) -> np.ndarray:
        self._network.setInput(cv2.dnn.blobFromImage(crop, swapRB=True), "data")
        vector = self._network.forward()[0]
        return np.asarray(vector / np.linalg.norm(vector))


def _verified(model: bytes, origin: object) -> bytes:
    if hashlib.sha256(model).hexdigest() != SHA256:
        raise WatchdError(f"{origin} has the wrong checksum")
    return model


def can_run() -> bool:
    """Another package of OpenCV's can put an older `cv2` over the one that watchd asks for."""
    return (cv2.getVersionMajor(), cv2.getVersionMinor()) >= _OLDEST_OPENCV


def load(folder: Path) -> SFace:
    if not can_run():
        oldest = "{}.{}".format(*_OLDEST_OPENCV)
        raise WatchdError(f"it needs OpenCV {oldest} or later, and this is {cv2.__version__}")
    path = folder / FILE_NAME
    try:
        with path.open("rb") as file:
            return SFace(_verified(file.read(_MOST_BYTES), path))
    except OSError as error:
        raise WatchdError(f"can't read {path}: {error.strerror}") from None


def fetch(folder: Path) -> None:
    """Download the model into `folder`, whole and verified or not at all."""
    from huggingface_hub import hf_hub_url

    model = download(hf_hub_url(REPOSITORY, FILE_NAME), "SFace (11 MB)", _MOST_BYTES)
    _verified(model, "the download")
    try:
        paths.write_private(paths.make_private_folder(folder) / FILE_NAME, model)
    except OSError as error:
        raise WatchdError(f"can't write to {folder}: {error.strerror}") from None


def remedy(folder: Path, cause: str) -> str:
    action = (
        f"Allow access to huggingface.co, or put {FILE_NAME} from {REPOSITORY} in {folder}"
        " (set by WATCHD_MODEL_DIR)."
        if can_run()
        else f"Run `{sys.executable} -m pip install --upgrade opencv-python-headless`."
    )
    return (
        f"SFace is unavailable ({cause}), so the builtin describer is in use and names far fewer"
        f" people. {action}"
    )
