"""Recall under hard conditions, rendered on held-out LFW faces, and on other kinds of picture."""

import csv

import cv2
import numpy as np

import watchd
from tests.rig import DATA
from watchd.training.splits import lfw_people
from watchd.training.variation import poor_frame

from .report import percent, table
from .scenes import Labelled, YuNet, boxes_of, score, wider_scenes

ROWS, COLUMNS = np.mgrid[:250, :250].astype(np.float32)
RADIUS = 75  # of a head in LFW


def _portraits():
    held_out = {
        f"{name}/{files[0].name}" for name, files in lfw_people(DATA / "lfw", held_out=True).items()
    }
    with (DATA / "lfw-landmarks.csv").open() as lines:
        for name, *numbers in csv.reader(lines):
            if name in held_out:
                values = np.array(numbers, float)
                yield cv2.imread(str(DATA / "lfw" / name)), values[:4], values[4:].reshape(5, 2)


def _lit(image, gain, haze=0):
    return (image * gain[..., None] + haze).clip(0, 255).astype(np.uint8)


def _turned(image, degrees, vertical=False):
    """As if the photo were wrapped round a cylinder, and that were turned."""
    along = (ROWS if vertical else COLUMNS) - 125
    radius = RADIUS * (1.25 if vertical else 1)
    angle = np.arcsin((along / radius).clip(-1, 1)) - np.radians(degrees)
    source = np.where(
        abs(along) < radius, radius * np.sin(angle.clip(-np.pi / 2, np.pi / 2)), along
    )
    source = (source + 125).astype(np.float32)
    return cv2.remap(image, *((COLUMNS, source) if vertical else (source, ROWS)), cv2.INTER_LINEAR)


def _glasses(image, points, lens):
    image = image.copy()
    for eye in points[:2].astype(int):
        cv2.ellipse(image, eye, (17, 11), 0, 0, 360, (25, 25, 25), lens)
    return image


def _conditions(image, box, points, sign):
    """The picture, and where its face has moved to."""
    grey = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    spread = np.hypot(COLUMNS - 125, 0.75 * (ROWS - 125)) / RADIUS
    roll = cv2.getRotationMatrix2D((125, 125), 20 * sign, 1)
    yield "Unchanged", image, 0
    yield (
        "Hard side light",
        _lit(image, 0.1 + 1.1 * (sign * (COLUMNS - points[2, 0]) / 16 + 0.5).clip(0, 1)),
        0,
    )
    yield "Backlight", _lit(image, 0.15 + 2 * (4 * spread - 4).clip(0, 1), 30), 0
    yield "Infrared grey", _lit(255 * (grey / 255) ** 0.6, 1.2 / (1 + spread**2 / 2)), 0
    yield "Motion blur, a fifth of the face", cv2.blur(image, (19, 1)), 0
    yield "Glasses", _glasses(image, points, 3), 0
    yield "Sunglasses", _glasses(image, points, -1), 0
    yield "Seen from 30° above", _turned(image, 30, vertical=True), (0, 30, 0, 0)
    yield "Roll of 20°", cv2.warpAffine(image, roll, (250, 250), borderMode=cv2.BORDER_REPLICATE), 0
    yield "Yaw of 45°", _turned(image, 45 * sign), (30 * sign, 0, 0, 0)
    yield "A quarter cut off", image[:, : int(box[0] + 0.75 * box[2])], 0


def _tone(image, points):
    """The individual typology angle of the cheeks. Lighting moves it as much as skin does."""
    cheeks = ((points[:2] + points[3:]) / 2).astype(int).clip(4, 245)
    pixels = np.vstack([image[y - 4 : y + 4, x - 4 : x + 4] for x, y in cheeks]).astype(np.float32)
    light, _, yellow = cv2.cvtColor(pixels / 255, cv2.COLOR_BGR2Lab).mean(axis=(0, 1))
    return np.degrees(np.arctan2(light - 50, yellow))


def sets():
    rng, found = np.random.default_rng(0), {}
    tones = {}
    for index, (image, box, points) in enumerate(_portraits()):
        angle = _tone(image, points)
        tone = (
            "light"
            if angle > 41
            else "medium"
            if angle > 10
            else "brown"
            if angle > -30
            else "dark"
        )
        for name, picture, shift in _conditions(image, box, points, index % 2 * 2 - 1):
            zoom = rng.uniform(45, 80) / box[2]
            label = zoom * (box + shift)[None]
            scene = Labelled(poor_frame(picture, zoom, 1, False, rng), label, label)
            found.setdefault(name, []).append(scene)
            tones.setdefault(f"All of those, {tone} skin", []).append(scene)
        x, y, width, height = box.astype(int).clip(0)
        close = cv2.resize(image[y : y + height, x : x + width], (300, 400))
        found.setdefault("Filling the frame", []).append(_whole(close))
    for name, folder in (("ORL scans", "orl"), ("Yale B, cut tight", "yale-b")):
        found[name] = [
            _whole(cv2.imread(str(path))) for path in sorted((DATA / folder).glob("*/*.png"))
        ]
    return (
        found
        | dict(sorted(tones.items()))
        | {"WIDER val in grey": [_grey(s) for s in wider_scenes()]}
    )


def _whole(image):
    label = np.array([[0, 0, *image.shape[1::-1]]], float)
    return Labelled(image, label, label)


def _grey(scene):
    return scene._replace(
        image=cv2.cvtColor(cv2.cvtColor(scene.image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    )


def main():
    finders = boxes_of(watchd.Detector()), YuNet()
    rows = (
        (
            name,
            sum(len(s.faces) for s in scenes),
            *(percent(score(find, scenes)[0]) for find in finders),
        )
        for name, scenes in sets().items()
    )
    table(["Recall", "Faces", "watchd", "YuNet"], rows)
