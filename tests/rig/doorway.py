"""Scores visits against the labels of the ChokePoint doorway footage."""

import csv
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from watchd.training.scoring import matches
from watchd.training.splits import lfw_people

from . import DATA

VIDEO, PORTRAITS, RATE = DATA / "doorway/doorway.mp4", DATA / "doorway/people", 30


class Outcome(NamedTuple):
    people: int
    seen: int
    visits: int
    named: int
    wrong: int


def labels():
    """By frame: the person, or "" for a region to ignore, and the box."""
    found = defaultdict(list)
    with (DATA / "doorway/faces.csv").open() as lines:
        for row in csv.DictReader(lines):
            found[int(row["frame"])].append((row["person"], [float(row[key]) for key in "xywh"]))
    return found


def gallery(folder, others=100):
    """A folder for `enrol --from`: the six portraits, and held-out LFW people."""
    folder.mkdir()
    held_out = [photos[0] for photos in lfw_people(DATA / "lfw", held_out=True).values()][:others]
    for path in PORTRAITS.iterdir():
        (folder / path.name).symlink_to(path)
    for photo in held_out:
        (folder / f"{photo.parent.name}.jpg").symlink_to(photo)
    return folder


def score(events):
    """Events are dicts, as `--json` prints them."""
    truth = labels()
    wide = Counter(who for faces in truth.values() for who, box in faces if who and box[2] >= 40)
    present = {who for who, count in wide.items() if count >= 10}

    def shown(event):
        faces = [face for face in truth[round(event["position"] * RATE)] if face[0]]
        boxes = np.array([box for _, box in faces]).reshape(-1, 4)
        hits = matches(np.array([event["box"]], float), boxes)[0]
        return {who for (who, _), hit in zip(faces, hits, strict=True) if hit}

    ended = [event for event in events if event["type"] == "visit.ended"]
    names = [
        (event["person"], shown(event)) for event in events if event["visit"] and event["person"]
    ]
    return Outcome(
        len(present),
        len(present & {who for event in ended for who in shown(event)}),
        len(ended),
        len({name for name, there in names if name in there}),
        sum(name not in there for name, there in names),
    )
