"""Builds both describers' background models from folders of people."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from watchd import paths
from watchd.alignment import align
from watchd.detection.detector import Detector
from watchd.enrolment.portraits import dominant
from watchd.errors import WatchdError
from watchd.photos import read_photo
from watchd.progress import track
from watchd.recognition import sface
from watchd.recognition.background import shipped
from watchd.recognition.builtin import Builtin
from watchd.recognition.describer import Features

from .background import Samples, train_background
from .splits import lfw_people, studio_people
from .variation import close_up, poor_frame, relight

__all__ = ["train_gallery"]

_WITHIN_COMPONENTS = {"sface": 16, "builtin": 200}
_VARIANTS = {"sface": 1, "builtin": 3}  # of each photo; raw pixels have more to unlearn


class _Photo(NamedTuple):
    person: int
    image: np.ndarray
    landmarks: np.ndarray


def _landmarks(detector: Detector, image: np.ndarray) -> np.ndarray | None:
    try:
        return detector.refine(image, dominant(detector.detect(image), image.shape)).landmarks
    except WatchdError:
        return None


def _read(detector: Detector, people: dict[str, list[Path]]) -> list[_Photo]:
    photos = []
    for person, files in enumerate(track(list(people.values()), "Finding faces")):
        for image in map(read_photo, files):
            if (landmarks := _landmarks(detector, image)) is not None:
                photos.append(_Photo(person, image, landmarks))
    return photos


def _vary(
    detector: Detector, photo: _Photo, kind: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    _, image, landmarks = photo
    lit = relight(image, landmarks, rng)
    if kind == 0:
        image = close_up(lit, landmarks, rng)
    elif kind == 1:
        image = lit
    else:
        zoom = rng.uniform(15, 30) / float(np.linalg.norm(landmarks[0] - landmarks[1]))
        image = lit if rng.random() < 0.3 else image
        image = poor_frame(image, zoom, rng.uniform(0.3, 1), rng.random() < 0.5, rng)
    if (found := _landmarks(detector, image)) is not None:
        yield align(image, found)


def _shrink(
    detector: Detector, photos: list[_Photo], rng: np.random.Generator
) -> Iterator[tuple[int, np.ndarray]]:
    """Averages of three poor frames, as a visit's best description is."""
    for person, image, landmarks in photos:
        zoom = rng.uniform(20, 26) / float(np.linalg.norm(landmarks[0] - landmarks[1]))
        padded, gain = np.pad(image, ((30, 30), (30, 30), (0, 0)), "edge"), rng.uniform(0.4, 1)
        frames = [poor_frame(padded, zoom, gain, True, rng) for _ in range(3)]
        found = ((frame, _landmarks(detector, frame)) for frame in frames)
        if crops := [align(frame, points) for frame, points in found if points is not None]:
            yield person, np.mean(crops, axis=0).astype(np.uint8)


def _describe(features: Features, crops: Sequence[tuple[int, np.ndarray]], mirror: bool) -> Samples:
    descriptors = [
        (features.describe(crop) + features.describe(cv2.flip(crop, 1))) / 2
        if mirror and features.mirrors
        else features.describe(crop)
        for _, crop in track(crops, f"Describing with {features.name}")
    ]
    return Samples(np.array(descriptors), np.array([person for person, _ in crops]))


def train_gallery(data: Path, out: Path, seed: int) -> list[Path]:
    detector, rng = Detector(), np.random.default_rng(seed)
    describers: list[Features] = [sface.load(paths.model_dir()), Builtin()]
    sets = [lfw_people(data / "lfw", held_out=False)]
    sets += [studio_people(data / name, held_out=False) for name in ("orl", "yale-b")]
    photos, *studios = (_read(detector, people) for people in sets)
    variants = [
        [
            (photo.person, crop)
            for index, photo in enumerate(track(photos, "Varying"))
            for crop in _vary(detector, photo, (index + turn) % 3, rng)
        ]
        for turn in range(max(_VARIANTS.values()))
    ]
    shrunk = [list(_shrink(detector, studio, rng)) for studio in studios]
    out.mkdir(parents=True, exist_ok=True)
    made = []
    for features in describers:
        plain, *alike = (
            _describe(
                features, [(p.person, align(p.image, p.landmarks)) for p in group], mirror=True
            )
            for group in (photos, *studios)
        )
        crops = [crop for turn in variants[: _VARIANTS[features.name]] for crop in turn]
        varied = _describe(features, crops, mirror=False)
        small = [_describe(features, crops, mirror=True) for crops in shrunk]
        pairs = list(zip(alike, small, strict=True))
        made.append(out / shipped(features.name).name)
        train_background(plain, varied, pairs, _WITHIN_COMPONENTS[features.name], seed).save(
            made[-1]
        )
    return made
