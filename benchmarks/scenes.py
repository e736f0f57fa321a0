"""Labelled evaluation pictures, the peer detector, and scoring."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from tests.rig import DATA, MODELS, doorway
from watchd.capture.source import read_file
from watchd.training import teacher
from watchd.training.corpus import read_boxes
from watchd.training.scoring import matches

PEER_SCALE = 0.36


class Labelled(NamedTuple):
    image: np.ndarray
    faces: np.ndarray  # that count towards recall
    boxes: np.ndarray  # on which a detection isn't false


class YuNet:
    def __init__(self, scale=PEER_SCALE):
        self._scale = scale
        self.network = cv2.FaceDetectorYN.create(str(MODELS / teacher.FILE_NAME), "", (32, 32), 0.6)

    def __call__(self, image):
        """Rows of box and five landmarks."""
        small = cv2.resize(image, None, fx=self._scale, fy=self._scale)
        if self.network.getInputSize() != small.shape[1::-1]:
            self.network.setInputSize(small.shape[1::-1])
        found = self.network.detect(small)[1]
        return np.zeros((0, 14)) if found is None else found[:, :14] / self._scale


def boxes_of(detector):
    return lambda image: np.array([face.box for face in detector.detect(image)]).reshape(-1, 4)


@cache
def doorway_frames():
    labels, found = doorway.labels(), []
    for index, frame in enumerate(read_file(doorway.VIDEO)):
        boxes = np.array([box for _, box in labels[index]]).reshape(-1, 4)
        counted = np.array([bool(who) and box[2] >= 40 for who, box in labels[index]], bool)
        found.append(Labelled(frame.whole(), boxes[counted], boxes))
    return found


@cache
def wider_scenes():
    return [
        Labelled(cv2.imread(str(DATA / "wider/val" / name)), boxes[boxes[:, 2] >= 40], boxes)
        for name, boxes in read_boxes(DATA / "wider/val.csv").items()
    ]


def score(find, scenes):
    """Recall, and false faces a picture."""
    return tally([find(scene.image) for scene in scenes], scenes)


def tally(detections, scenes):
    pairs = list(zip(detections, scenes, strict=True))
    found = np.concatenate([matches(boxes, scene.faces).any(axis=0) for boxes, scene in pairs])
    false = sum((~matches(boxes, scene.boxes).any(axis=1)).sum() for boxes, scene in pairs)
    return found.mean(), false / len(scenes)
