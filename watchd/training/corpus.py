"""The detector's training pictures, with their faces, in a form that kernels can read."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from watchd.capture.source import read_file
from watchd.detection.pyramid import ROLL, SIZE, X, Y, build_pyramid
from watchd.detection.windows import ASPECT, COLUMNS, LANDMARKS, UNCERTAINTY
from watchd.photos import find_photos, read_photo
from watchd.progress import track

from .splits import is_calibration_scene, lfw_people
from .teacher import Teacher

__all__ = ["Atlas", "Corpus", "Examples", "Scene", "read_boxes", "read_empty_scenes", "read_scenes"]

_OCTAVES = 5
_SMALLEST_FACE = 13


class Atlas(NamedTuple):
    """Many pyramids in one buffer."""

    pixels: np.ndarray
    octaves: np.ndarray  # (pictures, octave, 3): first pixel, height, width


class Examples(NamedTuple):
    pictures: np.ndarray  # which picture each window lies in
    windows: np.ndarray  # a face's landmarks are NaN where the teacher wasn't sure
    weights: np.ndarray


@dataclass
class Scene:
    name: str
    grey: np.ndarray
    boxes: np.ndarray  # every face, however small or doubtful: no negative may lie on one
    faces: np.ndarray  # windows of the faces to learn from
    portrait: bool = False

    @property
    def calibrates(self) -> bool:
        return not self.portrait and is_calibration_scene(self.name)


def read_boxes(table: Path, key: str = "file") -> dict[str, np.ndarray]:
    boxes = defaultdict(list)
    with table.open(encoding="utf-8-sig", newline="") as lines:
        for row in csv.DictReader(lines):
            boxes[row[key]].append([float(row[column]) for column in "xywh"])
    return {name: np.array(rows) for name, rows in boxes.items()}


def _window(box: np.ndarray, landmarks: np.ndarray | None) -> np.ndarray:
    window = np.zeros(COLUMNS)
    window[[X, Y]] = box[:2] + box[2:] / 2
    window[SIZE], window[ASPECT] = np.sqrt(box[2] * box[3]), box[3] / box[2]
    window[LANDMARKS:UNCERTAINTY] = np.nan if landmarks is None else landmarks.ravel()
    if landmarks is not None:
        down = landmarks[3:].mean(axis=0) - landmarks[:2].mean(axis=0)
        window[ROLL] = np.arctan2(-down[0], down[1])
    return window


def _label(name: str, path: Path, boxes: np.ndarray, teacher: Teacher, portrait: bool) -> Scene:
    image = read_photo(path)
    seen = teacher.faces(image)
    if portrait:
        # Only the subject is labelled; bystanders add turned and half-hidden faces.
        apart = np.abs(seen[:, :2] - boxes[0, :2]).max(axis=1) > 0.4 * boxes[0, 2]
        boxes = np.vstack([boxes, seen[apart & (seen[:, 14] > 0.85), :4]])
    usable = boxes[boxes[:, 2:].min(axis=1) >= _SMALLEST_FACE]
    faces = np.array([_window(box, teacher.landmarks(image, box)) for box in usable])
    avoided = np.vstack([boxes, seen[seen[:, 14] > (0.5 if portrait else 0.75), :4]])
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return Scene(name, grey, avoided, faces.reshape(-1, COLUMNS), portrait)


def _empty_frames(path: Path) -> Iterator[np.ndarray]:
    if path.is_dir():
        for photo in find_photos(path):
            yield cv2.cvtColor(read_photo(photo), cv2.COLOR_BGR2GRAY)
    else:
        yield from (frame.luma.copy() for frame in islice(read_file(path), 0, 6000, 30))


def read_scenes(data: Path, teacher: Teacher) -> list[Scene]:
    """`wider/train` and the training people of `lfw`, labelled."""
    subjects = read_boxes(data / "lfw-landmarks.csv")
    jobs = [
        (name, data / "wider/train" / name, boxes, False)
        for name, boxes in read_boxes(data / "wider/train.csv").items()
    ] + [
        (person, photo, subjects[f"{person}/{photo.name}"], True)
        for person, photos in lfw_people(data / "lfw", held_out=False).items()
        for photo in photos
        if f"{person}/{photo.name}" in subjects
    ]
    return [
        _label(name, path, boxes, teacher, portrait)
        for name, path, boxes, portrait in track(jobs, "Labelling")
    ]


def read_empty_scenes(paths: Sequence[Path]) -> list[Scene]:
    """Folders of pictures, or videos, that show no face."""
    return [
        Scene(f"{path.name}/{index}", grey, np.zeros((0, 4)), np.zeros((0, COLUMNS)))
        for path in paths
        for index, grey in enumerate(_empty_frames(path))
    ]


class Corpus:
    def __init__(self, scenes: Sequence[Scene]) -> None:
        self.scenes = scenes
        pyramids = [build_pyramid(scene.grey) for scene in scenes]
        octaves = np.zeros((len(scenes), _OCTAVES, 3), np.int64)
        start = 0
        for table, pyramid in zip(octaves, pyramids, strict=True):
            table[: len(pyramid.octaves)] = pyramid.octaves[:_OCTAVES] + np.array([start, 0, 0])
            start += len(pyramid.pixels)
        self.atlas = Atlas(np.concatenate([pyramid.pixels for pyramid in pyramids]), octaves)

    def faces(self, side: int) -> Examples:
        """Every face, weighted by its use to a stage whose patch is `side` pixels wide."""
        pictures = np.repeat(np.arange(len(self.scenes)), [len(s.faces) for s in self.scenes])
        windows = np.vstack([scene.faces for scene in self.scenes])
        portrait = np.array([scene.portrait for scene in self.scenes])[pictures]
        sharp = np.minimum(1, windows[:, SIZE] / (0.5 * side + 14)) ** 3
        # Scenes vary more than portraits. Faces that the teacher missed are often mere blots.
        doubtful = np.isnan(windows[:, LANDMARKS])
        return Examples(
            pictures, windows, sharp * np.where(portrait, 0.4, 1) * np.where(doubtful, 0.7, 1)
        )
