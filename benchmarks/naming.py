"""Who gets a name, at default settings, among people whom no model or threshold has seen."""

from collections import defaultdict
from functools import cache

import cv2
import matplotlib.pyplot as plt
import numpy as np

from tests.rig import DATA
from watchd.alignment import align
from watchd.config import Recognition
from watchd.quality import LARGE_FACE
from watchd.recognition.background import unit
from watchd.recognition.describer import builtin_describer, sface_describer
from watchd.recognition.gallery import Gallery
from watchd.training.splits import studio_people

from .eigenfaces import YALE_ENROLLED, studio_splits
from .probes import Doorman, crop_of, label_of, lfw, probe_of, walk_in
from .report import cpu_ms, percent, rate, save_figure, table

ONE_MAN = ("Noer_Moeis", "Noer_Muis")  # two spellings of a name, over what looks like one face


def counter():
    return defaultdict(lambda: np.zeros(2, int))


class Trial:
    def __init__(self, describer):
        self.describer, self.rng = describer, np.random.default_rng(0)
        self.raw = cache(self._raw)
        self.odds = []  # the best candidate's confidence, whether it is right, and a weight

    def _raw(self, path, peer=False):
        """A crop's descriptors, with its mirror image's; with `peer`, on YuNet's landmarks."""
        if not peer and probe_of(path) is None:
            return None
        crop = align(cv2.imread(str(path)), label_of(path)[1]) if peer else probe_of(path)[0]
        features = self.describer.features
        return np.array(
            [features.describe(c) for c in (crop, cv2.flip(crop, 1))[: 1 + features.mirrors]]
        )

    @cache  # noqa: B019
    def vector(self, path, peer=False):
        raw = self.raw(path, peer)
        return None if raw is None else unit(self.describer.background.embed(raw).sum(axis=0))

    def gallery(self, photos, peer=False):
        photos = [path for path in photos if self.vector(path, peer) is not None]
        vectors = np.array([self.vector(path, peer) for path in photos])
        owners = [path.parent.name for path in photos]
        gallery = Gallery(
            owners, vectors, self.describer.calibration, Recognition().wrong_name_rate
        )
        gallery.seen_small = {
            p.parent.name for p in photos if not peer and probe_of(p)[1] < LARGE_FACE
        }
        return gallery

    def draw(self, size):
        """One photo each of `size` people: those with a second photo first, as far as they go."""
        names = sorted(self.rng.permutation(list(lfw())), key=lambda name: len(lfw()[name]) < 2)
        usable = (
            [p for p in lfw()[name] if crop_of(p) is not None and probe_of(p)] for name in names
        )
        return [photos[self.rng.integers(len(photos))] for photos in usable if photos][:size]

    def stills(self, photos, everyone, named, wrong, peer=False, odds=None):
        gallery, enrolled = self.gallery(photos, peer), {path.parent.name for path in photos}
        for name, paths in everyone.items():
            for path in (path for path in paths if path not in photos):
                vector = self.vector(path, peer)
                match = (
                    None
                    if vector is None
                    else gallery.match(vector, np.inf if peer else probe_of(path)[1])
                )
                said = match.best.person_id if match and match.passes else None
                if name in enrolled:
                    named[name] += said == name, 1
                elif match:
                    wrong[name] += said is not None, 1
                if match and odds is not None:
                    odds.append(
                        (match.best.confidence, match.best.person_id == name, name in enrolled)
                    )

    def lfw_rates(self, size, draws, peer=False):
        named, wrong, self.rng = counter(), counter(), np.random.default_rng(size)
        for _ in range(draws):
            self.stills(
                self.draw(size),
                lfw(),
                named,
                wrong,
                peer,
                self.odds if size == 100 and not peer else None,
            )
        distinct = {name: counts for name, counts in wrong.items() if name not in ONE_MAN}
        return rate(named), rate(wrong, 3), rate(distinct, 3)

    def studio_rates(self, folder, size):
        people, named, wrong = studio_people(DATA / folder, held_out=True), counter(), counter()
        for draw in range(60):
            photos = []
            for name in self.rng.choice(list(people), size, replace=False):
                own = [
                    p
                    for p in self.rng.permutation(people[name])
                    if folder == "orl" or p.stem in YALE_ENROLLED
                ]
                photos += [path for path in own if crop_of(path) is not None][: 1 + 2 * (draw % 2)]
            self.stills(photos, people, named, wrong)
        return rate(named), rate(wrong, 2)

    def visit_rates(self, grey):
        doorman, named, wrong, visits = Doorman(self.describer), counter(), counter(), 0
        for _ in range(10):
            photos = self.draw(100)
            doorman.gallery, enrolled = self.gallery(photos), {path.parent.name for path in photos}
            for name, paths in lfw().items():
                entries = doorman.entries(walk_in(next(p for p in paths if p not in photos), grey))
                said = {entry.person_id for entry in entries} - {None}
                visits += sum(entry.type == "visit.ended" for entry in entries)
                if name in enrolled:
                    named[name] += said == {name}, 1
                else:
                    wrong[name] += bool(said), 1
        return f"{rate(named)}; {doorman.calls / visits:.1f} calls", rate(wrong, 3)

    def rank_one(self, folder):
        paths, right = sorted((DATA / folder).glob("*/*.png")), counter()
        for split in studio_splits(paths):
            gallery = self.gallery(np.array(paths)[split])
            for path in np.array(paths)[~split]:
                vector, name = self.vector(path), path.parent.name
                right[name] += (
                    vector is not None and gallery.match(vector).best.person_id == name,
                    1,
                )
        return rate(right)

    def with_hindsight(self, embed):
        """The enrolled named, of 100, at the threshold that names 0.1% of these very strangers."""
        paths = [path for photos in lfw().values() for path in photos if probe_of(path)]
        vectors, names = (
            np.array([embed(path) for path in paths]),
            np.array([p.parent.name for p in paths]),
        )
        own, strangers, self.rng = [], [], np.random.default_rng(0)
        for _ in range(30):
            rows = [paths.index(path) for path in self.draw(100)]
            scores, known = vectors @ vectors[rows].T, np.isin(names, names[rows])
            right = np.where(names[rows][scores.argmax(axis=1)] == names, scores.max(axis=1), -1)
            strangers.append(scores[~known].max(axis=1))
            known[rows] = False
            own.append(right[known])
        return percent((np.concatenate(own) > np.quantile(np.concatenate(strangers), 0.999)).mean())

    def rows(self):
        for size, draws in ((1, 300), (5, 200), (100, 50), (1000, 100)):
            yield f"LFW, {size:,} enrolled", *self.lfw_rates(size, draws)
        yield "LFW, 100, YuNet's landmarks", *self.lfw_rates(100, 50, peer=True)
        for grey in (False, True):
            yield f"Walk-in, 100, {'grey' if grey else 'colour'}", *self.visit_rates(grey)
        for name, folder in (("ORL", "orl"), ("Yale B", "yale-b")):
            for size in (1, 5, 10):
                yield f"{name}, {size} enrolled", *self.studio_rates(folder, size)
            yield f"{name}, rank 1", self.rank_one(folder), ""
        yield (
            "Hindsight: plain cosine",
            self.with_hindsight(lambda path: unit(self.raw(path).sum(axis=0))),
            "0.1%",
        )
        yield "Hindsight: PPCA", self.with_hindsight(self.vector), "0.1%"

    def plot_reliability(self):
        confidence, right, enrolled = np.array(self.odds).T
        weights = np.where(enrolled, 1 / enrolled.sum(), 1 / (1 - enrolled).sum())
        bins = np.digitize(confidence, [0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
        said, found = (
            np.bincount(bins, weights * v) / np.bincount(bins, weights) for v in (confidence, right)
        )
        plt.plot(said, found, "o-", label=self.describer.name)


def search(trial):
    vectors = unit(trial.rng.normal(size=(10_000, trial.describer.background.projection.shape[1])))
    gallery = Gallery(
        list(map(str, range(len(vectors)))), vectors, trial.describer.calibration, 1e-3
    )
    return trial.describer.name, cpu_ms([gallery.match], vectors[:100])[0]


def main():
    trials = [Trial(sface_describer(fetch=False)), Trial(builtin_describer())]
    plt.figure(figsize=(4.5, 4))
    for trial in trials:
        table(
            [trial.describer.name, "Enrolled named", "Strangers named", "Without that pair"],
            trial.rows(),
        )
        trial.plot_reliability()
    plt.plot([0, 1], [0, 1], ":", color="grey")
    plt.gca().set(xlabel="confidence of the best candidate", ylabel="share that are right")
    plt.legend()
    save_figure("reliability.png")
    table(["Search among 10,000", "ms"], map(search, trials))
