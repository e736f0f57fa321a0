"""OpenCV Zoo's SFace: finding it, fetching it, running it."""

import hashlib
import logging
import time
from pathlib import Path

import cv2
import numpy as np

from watchd import paths
from watchd.errors import WatchdError

__all__ = ["FILE_NAME", "SFace", "fetch", "load", "remedy"]

log = logging.getLogger(__name__)

REPOSITORY = "opencv/face_recognition_sface"
FILE_NAME = "face_recognition_sface_2021dec_int8bq.onnx"
SHA256 = "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee"
_MOST_BYTES = 20 << 20
_SILENCE = 2.5  # seconds without a byte before a download is given up
_SLOWEST = 30_000  # bytes a second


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


def load(folder: Path) -> SFace:
    path = folder / FILE_NAME
    try:
        with path.open("rb") as file:
            return SFace(_verified(file.read(_MOST_BYTES), path))
    except OSError as error:
        raise WatchdError(f"can't read {path}: {error.strerror}") from None


def _download() -> bytes:
    # The hub library's own download retries for minutes, and would send the user's token.
    from huggingface_hub import get_session, hf_hub_url

    model, started, told = bytearray(), time.monotonic(), 0.0
    url = hf_hub_url(REPOSITORY, FILE_NAME)
    with get_session().stream("GET", url, timeout=_SILENCE, follow_redirects=True) as response:
        if response.status_code != 200:
            raise WatchdError(f"the hub answered {response.status_code}")
        for chunk in response.iter_bytes():
            model += chunk
            elapsed = time.monotonic() - started
            if len(model) > _MOST_BYTES or len(model) < _SLOWEST * (elapsed - 2 * _SILENCE):
                raise WatchdError("the download is too slow or too long")
            if elapsed > told + 2:
                told = elapsed
                log.info("downloading SFace: %.1f of 10.7 MB", len(model) / 1e6)
    return bytes(model)


def fetch(folder: Path) -> None:
    """Download the model into `folder`, whole and verified or not at all."""
    try:
        model = _verified(_download(), "the download")
        paths.write_private(paths.make_private_folder(folder) / FILE_NAME, model)
    except WatchdError:
        raise
    except Exception as error:  # the HTTP library differs between the hub's versions
        # Only the kind is shown: the text may hold a proxy's password.
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise WatchdError(f"the download failed ({cause})") from None


def remedy(folder: Path, cause: str) -> str:
    return (
        f"SFace is unavailable ({cause}), so the builtin describer is in use and names far fewer"
        f" people. Allow access to huggingface.co, or put {FILE_NAME} from {REPOSITORY} in"
        f" {folder} (set by WATCHD_MODEL_DIR)."
    )
