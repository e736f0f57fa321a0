"""A describer with its background model: aligned crops in, comparable vectors out."""

import logging
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from watchd import paths
from watchd.alignment import CROP
from watchd.errors import WatchdError

from . import sface
from .background import Background, shipped, unit

__all__ = [
    "Choice",
    "Describer",
    "builtin_describer",
    "choose_describer",
    "decode_crop",
    "sface_describer",
]

log = logging.getLogger(__name__)


class Features(Protocol):
    name: str
    cheap: bool  # whether every look at a face can be described
    mirrors: bool  # whether a mirror image is as good a look at a face

    def describe(self, crop: np.ndarray) -> np.ndarray: ...


class Describer:
    def __init__(self, features: Features) -> None:
        self.features, self.name = features, features.name
        self.background = Background.load(shipped(self.name))
        self.calibration = self.background.calibration
        self.key = f"{self.name}-{self.background.fingerprint}"

    def embed(self, crop: np.ndarray, mirrored: bool = False) -> np.ndarray:
        crop = cv2.flip(crop, 1) if mirrored and self.features.mirrors else crop
        return self.background.embed(self.features.describe(crop))

    def embed_photo(self, crop: np.ndarray) -> np.ndarray:
        """With its mirror image, for the stills where a second call is affordable."""
        vector = self.embed(crop)
        return unit(vector + self.embed(crop, True)) if self.features.mirrors else vector


def decode_crop(encoded: bytes) -> np.ndarray:
    crop = cv2.imdecode(np.frombuffer(encoded or b"\0", np.uint8), cv2.IMREAD_COLOR)
    if crop is None or crop.shape[:2] != (CROP, CROP):
        raise WatchdError("a face crop is damaged")
    return crop


class Choice(NamedTuple):
    describer: Describer
    trouble: str | None  # why it isn't the one asked for, and how to mend that


def builtin_describer() -> Describer:
    from .builtin import Builtin  # loads Numba, which a recogniser with SFace does without

    return Describer(Builtin())


def sface_describer(fetch: bool) -> Describer:
    folder = paths.model_dir()
    try:
        return Describer(sface.load(folder))
    except WatchdError as missing:
        if not (fetch and sface.can_run()):
            raise
        try:
            sface.fetch(folder)
        except WatchdError as failure:
            present = (folder / sface.FILE_NAME).exists()
            raise WatchdError(f"{missing}, and {failure}" if present else str(failure)) from None
    return Describer(sface.load(folder))


def choose_describer(wanted: str, fetch: bool = True) -> Choice:
    trouble = None
    if wanted == "sface":
        try:
            return Choice(sface_describer(fetch), None)
        except WatchdError as error:
            trouble = sface.remedy(paths.model_dir(), str(error))
    return Choice(builtin_describer(), trouble)
