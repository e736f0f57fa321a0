"""The recognition paper's experiment: PCA against PPCA, on raw pixels, three photos a person."""

import cv2
import numpy as np

from tests.rig import DATA, footage
from watchd.numerics.normalise import normalise
from watchd.numerics.ppca import PPCA
from watchd.recognition.background import unit

from .probes import crop_of
from .report import percent, picture_rows, table

SIZE = (42, 48)
YALE_ENROLLED = ("A+000E+00", "A-035E+15", "A+035E+15")


def studio_splits(paths):
    """Which photos are enrolled: Yale B's three lights, or ten random draws of ORL's."""
    if paths[0].parts[-3] == "yale-b":
        return [np.array([path.stem in YALE_ENROLLED for path in paths])]
    rng, people = np.random.default_rng(0), np.array([path.parent.name for path in paths])
    chosen = (
        [rng.permutation(np.flatnonzero(people == p))[:3] for p in np.unique(people)]
        for _ in range(10)
    )
    return [np.isin(np.arange(len(paths)), np.concatenate(draw)) for draw in chosen]


def _normalised(image):
    normalise(image, out := np.empty(image.shape, np.int16))
    return out


def _rank_one(vectors, people, enrolled):
    vectors = unit(vectors)
    nearest = (vectors[~enrolled] @ vectors[enrolled].T).argmax(axis=1)
    return (people[enrolled][nearest] == people[~enrolled]).mean()


def _trial(raw, even, people, enrolled, components):
    model, evened = PPCA.fit(raw[enrolled], components), PPCA.fit(even[enrolled], components)
    singular = np.linalg.svd(raw[enrolled] - model.mean, full_matrices=False)
    lost = (singular.S[components:] ** 2).sum() / enrolled.sum() / (raw.shape[1] - components)
    projections = (
        (raw - model.mean) @ singular.Vh[:components].T,
        (raw - model.mean) @ model.loadings,
        model.posterior_mean(raw),
        evened.posterior_mean(even),
    )
    return *(_rank_one(vectors, people, enrolled) for vectors in projections), lost, model.noise


def _rows():
    for name, folder in (("ORL", "orl"), ("Yale B", "yale-b")):
        paths = sorted((DATA / folder).glob("*/*.png"))
        images = [
            cv2.resize(cv2.imread(str(p), 0), SIZE, interpolation=cv2.INTER_AREA) for p in paths
        ]
        raw, even = (
            np.array([f(i).ravel() for i in images], float) for f in (np.asarray, _normalised)
        )
        people = np.array([path.parent.name for path in paths])
        for components in (10, 30, 75):
            trials = [
                _trial(raw, even, people, split, components) for split in studio_splits(paths)
            ]
            *rates, lost, noise = np.mean(trials, axis=0).tolist()
            yield name, components, *map(percent, rates), f"{lost:.1f}; {noise:.1f}"
        if folder == "orl":
            _draw(raw)


def _draw(raw):
    portrait = cv2.cvtColor(crop_of(footage.COLLINS)[:, 7:105], cv2.COLOR_BGR2GRAY)
    model, face = (
        PPCA.fit(raw, 75),
        cv2.resize(portrait, SIZE, interpolation=cv2.INTER_AREA).ravel(),
    )
    counts = (1, 2, 5, 10, 20, 30, 50, 75)
    rebuilt = [model.mean + model.axes[:, :q] @ model.project(face)[:q] for q in counts]
    rows = {
        "The mean and the first eigenfaces": [model.mean, *model.axes.T[:8]],
        f"Eileen Collins (NASA), rebuilt from {', '.join(map(str, counts))} components": [
            face,
            *rebuilt,
        ],
    }
    picture_rows(
        "eigenfaces.png", {k: [v.reshape(SIZE[::-1]) for v in row] for k, row in rows.items()}
    )


def main():
    headings = "PCA", "PPCA as printed", "Posterior mean", "With plane fit and equalisation"
    table(["Rank 1", "Components", *headings, "Lost variance: PCA; PPCA"], _rows())
