"""Held-out people as the product sees them: enrolment crops, stills and rendered walk-ins."""

from dataclasses import dataclass, field
from functools import cache

import av
import cv2
import numpy as np

import watchd
from tests.rig import DATA
from watchd.capture.frame import Frame
from watchd.capture.watcher import FOLLOWING_THRESHOLD, Watcher
from watchd.enrolment.portraits import PortraitFinder, cut_out
from watchd.errors import WatchdError
from watchd.messages import Sighting
from watchd.recognition.entrance import Entrance
from watchd.recognition.gallery import Gallery
from watchd.training.corpus import read_boxes
from watchd.training.scoring import matches
from watchd.training.splits import lfw_people
from watchd.training.variation import poor_frame

_FRAMES, _RATE, _SIDE = 16, 10, 176
finder = PortraitFinder()


@cache
def crop_of(path):
    """None if `watchd enrol` would reject it."""
    try:
        return finder.from_photo(path.read_bytes(), "").crop
    except WatchdError:
        return None


@cache
def probe_of(path):
    """The central face's crop and width, as `watchd identify` takes it; None if it finds none."""
    image = cv2.imread(str(path))
    middle = np.array(image.shape[1::-1]) / 2
    for face in _detector().detect(image):
        if (
            abs(middle - face.box[:2] - np.divide(face.box[2:], 2)) < np.divide(face.box[2:], 2)
        ).all():
            crop, quality = cut_out(_detector(), image, face)
            return (crop, face.box[2]) if quality.usable else None
    return None


@cache
def lfw():
    return lfw_people(DATA / "lfw", held_out=True)


@cache
def _labels():
    path = DATA / "lfw-landmarks.csv"
    points = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(5, 15)).reshape(-1, 5, 2)
    return {
        name: (box, marks)
        for (name, box), marks in zip(read_boxes(path).items(), points, strict=True)
    }


def label_of(path):
    """The subject's box and landmarks, which are YuNet's."""
    return _labels()[f"{path.parent.name}/{path.name}"]


@cache
def _detector(threshold=0.5):
    return watchd.Detector(threshold=threshold)


@cache
def walk_in(path, grey):
    """What capture sends as the eyes grow from 12 to 24 pixels apart, in poor frames."""
    (box, landmarks), image = label_of(path), cv2.imread(str(path))
    rng, watcher, messages = (
        np.random.default_rng(list(path.name.encode())),
        Watcher("door", _detector(FOLLOWING_THRESHOLD)),
        [],
    )
    eye_gap, gain = np.linalg.norm(landmarks[0] - landmarks[1]), rng.uniform(0.4, 1)
    for index, shown in enumerate(np.linspace(12, 24, _FRAMES)):
        small = poor_frame(image, shown / eye_gap, gain, grey, rng)
        shift = (_SIDE - len(small)) // 2
        canvas = cv2.warpAffine(
            small, np.array([[1.0, 0, shift], [0, 1, shift]]), (_SIDE, _SIDE), borderValue=(60,) * 3
        )
        frame = Frame(
            av.VideoFrame.from_ndarray(canvas, format="bgr24"),
            index / _RATE,
            1e9 + index / _RATE,
            False,
        )
        subject = box * shown / eye_gap + (shift, shift, 0, 0)
        for message in watcher.watch(frame) if frame.position >= watcher.due else ():
            # LFW has other people in the background, and some of them are enrolled too.
            if (
                not isinstance(message, Sighting)
                or matches(np.array([message.look.box]), subject).any()
            ):
                messages.append(message)
    return [*messages, *watcher.follower.expire(np.inf)]


@dataclass
class Doorman:
    """The recogniser's own decisions, with each crop described only once across galleries."""

    describer: object
    gallery: Gallery | None = None
    calls: int = 0
    hurried: bool = False
    _vectors: dict = field(default_factory=dict)

    @property
    def cheap(self):
        return self.describer.features.cheap

    def embed(self, crop, mirrored=False):
        self.calls += 1
        if (key := (hash(crop.tobytes()), mirrored)) not in self._vectors:
            self._vectors[key] = self.describer.embed(crop, mirrored)
        return self._vectors[key]

    def entries(self, messages):
        entrance = Entrance("door", self)
        return [
            record.entry
            for message in messages
            for record in (
                entrance.sighting if isinstance(message, Sighting) else entrance.departure
            )(message)
        ]
