"""The detection paper's comparison, on 19x19 windows, and pictures of the shipped templates."""

import cv2
import numpy as np

from tests.rig import DATA
from watchd.detection import matcher
from watchd.detection.model import Model
from watchd.detection.pyramid import SIZE, build_pyramid
from watchd.detection.windows import COLUMNS
from watchd.numerics.clustering import choose_clusters
from watchd.numerics.network import ONE
from watchd.numerics.ppca import PPCA
from watchd.training.corpus import read_boxes
from watchd.training.mining import overlaps
from watchd.training.splits import lfw_people
from watchd.training.templates import fit_templates

from .report import percent, picture_rows, table
from .scenes import wider_scenes

RECALL = 0.9


def _cut(image, places):
    windows = np.zeros((len(places), COLUMNS))
    windows[:, : SIZE + 1] = places
    return matcher.cut(build_pyramid(image), windows)[:, : matcher.PIXELS] / ONE


def _faces(held_out):
    names, found = lfw_people(DATA / "lfw", held_out=held_out), []
    for file, ((x, y, width, height),) in read_boxes(DATA / "lfw-landmarks.csv").items():
        if file.partition("/")[0] in names:
            place = x + width / 2, y + height / 2, np.sqrt(width * height)
            found.append(_cut(cv2.imread(str(DATA / "lfw" / file)), [place]))
    return np.vstack(found)


def _others(image, boxes, count, rng):
    places = np.column_stack(
        [rng.random((count, 2)) * image.shape[1::-1], rng.uniform(30, 120, count)]
    )
    return _cut(image, places[overlaps(places, boxes).max(axis=1, initial=0) < 0.2])


def _distance(templates, vectors):
    return np.min([t.mahalanobis(vectors) for t in templates], axis=0)


def _likelihood(templates, vectors):
    return np.max([t.log_likelihood(vectors) for t in templates], axis=0)


def _methods(faces, others, components, rng):
    """Each gives a score that is low for a face."""
    one = PPCA.fit(faces, components)
    chosen, four = (fit_templates(faces, rng, counts, components) for counts in (range(2, 8), [4]))
    rivals = fit_templates(others, rng, [4], components)
    yield lambda x: ((x - one.mean) ** 2).sum(axis=1) - (one.project(x) ** 2).sum(axis=1)
    yield one.mahalanobis
    yield lambda x: _distance(chosen, x)
    yield lambda x: _distance(four, x)
    yield lambda x: _likelihood(rivals, x) - _likelihood(four, x)


def main():
    rng, faces, probes = np.random.default_rng(0), _faces(False), _faces(True)
    empty = (cv2.imread(str(path)) for path in sorted((DATA / "backgrounds").iterdir()))
    others = np.vstack([_others(image, np.zeros((0, 4)), 8, rng) for image in empty])
    clutter = np.vstack([_others(scene.image, scene.boxes, 200, rng) for scene in wider_scenes()])
    separations = choose_clusters(PPCA.fit(faces, 20).project(faces), range(2, 8), rng)[1]
    table(["k", *map(str, separations)], [["J(k)", *separations.values()]])

    def false_rate(method):
        return percent((method(clutter) < np.quantile(method(probes), RECALL)).mean(), 2)

    table(
        [
            "Components",
            "Eigenface distance",
            "One Gaussian",
            "Templates by J(k)",
            "Four templates",
            "Against non-face templates",
        ],
        (
            (count, *map(false_rate, _methods(faces, others, count, rng)))
            for count in (2, 5, 10, 20, 40)
        ),
    )
    model = Model.load()
    rows = {
        f"{kind} template {number}: mean, then its first axes": [
            v.reshape(19, 19) for v in (t.mean, *t.axes.T[:9])
        ]
        for kind, templates in (("Face", model.faces), ("Non-face", model.others))
        for number, t in enumerate(templates, 1)
    }
    picture_rows("templates.png", rows)
