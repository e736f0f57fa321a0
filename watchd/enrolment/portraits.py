"""Finds the one face that a photo or a video is of."""

import hashlib
import math
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import cv2
import numpy as np

from watchd.alignment import align
from watchd.capture.source import read_frames
from watchd.config import Camera
from watchd.detection.detector import Detector, Face
from watchd.errors import WatchdError
from watchd.photos import decode_photo, one_large_photo
from watchd.quality import LARGE_FACE, Quality, assess

from .scans import printed_area, without_ghosts
from .sharpness import SMEAR, grade, sharpness

__all__ = ["Portrait", "PortraitFinder", "cut_out", "digest_of", "dominant", "refuse_smear"]

_WORKING_SIZE = 1024  # a photo is reduced to between this and twice this
_CLOSER_SIZE = 4096  # likewise, for a second look at a small face on a large scan
_DOMINANCE = 1.6  # times the next face's weight
_LIVE_SECONDS, _FILE_SECONDS = 8.0, 120.0
_FROM_VIDEO = 5
_FAULTS = {
    "too_small": "the face is too small",
    "too_dark": "the face is too dark",
    "turned_away": "the face is turned too far away",
}


@dataclass(frozen=True, eq=False)
class Portrait:
    crop: np.ndarray
    digest: str  # of what it was cut from, so that nothing is enrolled twice
    source: str
    grade: float  # from 0 to 1; ranks photos that disagree
    small: bool = True  # whether it may share the blur and noise of a camera's small faces


def refuse_smear(crop: np.ndarray) -> None:
    if sharpness(crop) < SMEAR:
        raise WatchdError("the face is too blurred")


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def dominant(faces: Iterable[Face], shape: tuple[int, ...]) -> Face:
    """The face that is plainly the subject, by being larger or nearer the middle."""

    def weight(face: Face) -> float:
        x, y, width, height = face.box
        off_centre = math.hypot(
            (x + width / 2) / shape[1] - 0.5, 0.6 * ((y + height / 2) / shape[0] - 0.45)
        )
        return width * height * face.score * math.exp(-((off_centre / 0.35) ** 2))

    ranked = sorted(faces, key=weight, reverse=True)
    if not ranked:
        raise WatchdError("no face found")
    if len(ranked) > 1 and weight(ranked[0]) < _DOMINANCE * weight(ranked[1]):
        raise WatchdError(
            f"it shows {len(ranked)} faces and none plainly dominates: crop it to one"
        )
    return ranked[0]


def cut_out(detector: Detector, image: np.ndarray, face: Face) -> tuple[np.ndarray, Quality]:
    face = detector.refine(image, face)
    crop = align(image, face.landmarks)
    return crop, assess(crop, face.landmarks, face.uncertainty, image.shape)


class PortraitFinder:
    @cached_property
    def detector(self) -> Detector:
        detector = Detector(min_face=32)
        detector.warm_up()
        return detector

    def _subject(self, image: np.ndarray, faces: list[Face]) -> tuple[Face, np.ndarray, Quality]:
        faces = without_ghosts(image, faces)
        left, top, width, height = printed_area(image) if faces[1:] else (0, 0, *image.shape[1::-1])
        face = dominant([each.moved(-left, -top) for each in faces], (height, width))
        face = face.moved(left, top)
        crop, quality = cut_out(self.detector, image, face)
        if not quality.usable:
            raise WatchdError(_FAULTS.get(quality.fault or "", "the face is too blurred or hidden"))
        refuse_smear(crop)
        return face, crop, quality

    def from_photo(self, data: bytes, source: str) -> Portrait:
        image = decode_photo(data, _WORKING_SIZE)
        reduced = max(image.shape) >= _WORKING_SIZE
        try:
            face, crop, quality = self._in_still(image)
        except WatchdError:
            if not reduced:
                raise
            face, crop, quality = self._look_closer(data)
        else:
            if reduced and face.box[2] < LARGE_FACE:
                with suppress(WatchdError):
                    face, crop, quality = self._look_closer(data)
        small = face.box[2] < LARGE_FACE
        return Portrait(crop, digest_of(data), source, grade(crop, quality.score), small)

    def _look_closer(self, data: bytes) -> tuple[Face, np.ndarray, Quality]:
        with one_large_photo:
            return self._in_still(decode_photo(data, _CLOSER_SIZE))

    def _in_still(self, image: np.ndarray) -> tuple[Face, np.ndarray, Quality]:
        faces = self.detector.detect(image)
        if not any(face.score > 0.9 for face in faces):
            # Some programs drop the orientation tag without turning the pixels.
            for turn in (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180):
                turned = cv2.rotate(image, turn)
                if sure := [face for face in self.detector.detect(turned) if face.score > 0.99]:
                    image, faces = turned, sure
                    break
        return self._subject(image, faces)

    def from_video(self, camera: Camera, source: str) -> list[Portrait]:
        """The best look in each second, from the best few seconds."""
        self.detector  # noqa: B018  (loaded first, or a live stream would run ahead)
        limit = _FILE_SECONDS if camera.kind == "file" else _LIVE_SECONDS
        best: dict[int, tuple[float, np.ndarray]] = {}
        due, failure = 0.0, WatchdError("no face found")
        with closing(read_frames(camera)) as frames:
            for frame in takewhile(lambda frame: frame.position < limit, frames):
                if frame.position < due or frame.damaged:
                    continue
                due, image = frame.position + 0.19, frame.whole(2 * _WORKING_SIZE)
                if not (faces := self.detector.detect(image)):
                    continue
                try:
                    _, crop, quality = self._subject(image, faces)
                except WatchdError as error:
                    failure = error
                    continue
                if quality.score > best.get(int(frame.position), (0,))[0]:
                    best[int(frame.position)] = quality.score, crop
        if not best:
            raise failure
        ranked = sorted(best.values(), key=lambda look: -look[0])[:_FROM_VIDEO]
        return [
            Portrait(crop, digest_of(crop.tobytes()), source, grade(crop, score))
            for score, crop in ranked
            if score >= 0.6 * ranked[0][0]
        ]
