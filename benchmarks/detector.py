"""The detector beside YuNet, and what each of its stages costs and buys."""

from itertools import islice

import cv2
import numpy as np

import watchd
from tests.rig import DATA
from watchd.capture.source import read_file
from watchd.detection.pyramid import build_pyramid
from watchd.detection.windows import corner_boxes, suppress
from watchd.numerics import lanes, network
from watchd.numerics.jit import kernel

from .report import cpu_ms, percent, table
from .scenes import YuNet, boxes_of, doorway_frames, score, tally, wider_scenes


def accuracy(detector):
    for name, scenes in (("Doorway", doorway_frames()), ("WIDER val", wider_scenes())):
        results = score(boxes_of(detector), scenes), score(YuNet(), scenes)
        yield name, *(f"{percent(recall)}; {false:.3f}" for recall, false in results)


def _mosaics(width, height):
    """WIDER scenes side by side at their own size, so that clutter grows with the frame."""
    tiles = [np.tile(scene.image, (2, 2, 1))[:360, :640] for scene in wider_scenes()]
    for start in range(0, 180, 9):
        rows = [np.hstack(tiles[at : at + 3]) for at in range(start, start + 9, 3)]
        yield np.ascontiguousarray(np.vstack(rows)[:height, :width])


def speed(detector):
    room = [frame.whole() for frame in islice(read_file(DATA / "clips/room.mp4"), 0, 400, 20)]
    crowd = [scene.image for scene in doorway_frames()[::15]]
    for size in ((640, 360), (800, 600), (1920, 1080)):
        cells = []
        for images in (room, crowd, list(_mosaics(*size))):
            ours, peer = cpu_ms([detector.detect, YuNet()], [cv2.resize(i, size) for i in images])
            cells.append(f"{ours:.2f} / {peer:.2f} = {ours / peer:.2f}")
        yield "{}x{}".format(*size), *cells


def stages(detector):
    scenes = doorway_frames()
    (building,) = cpu_ms([build_pyramid], [scene.image for scene in scenes])
    yield "grey and pyramid", "", "", "", building
    sets = [
        [(build_pyramid(s.image), np.empty(0)) for s in each] for each in (scenes, wider_scenes())
    ]
    for name, stage in detector.cascade.stages.items():
        (spent,) = cpu_ms([lambda pair, stage=stage: stage(pair[0], pair[1].copy())], sets[0], 3)
        sets = [[(pyramid, stage(pyramid, windows)) for pyramid, windows in each] for each in sets]
        recalls = (
            percent(tally([corner_boxes(windows) for _, windows in each], labelled)[0])
            for each, labelled in zip(sets, (scenes, wider_scenes()), strict=True)
        )
        yield name, float(np.mean([len(windows) for _, windows in sets[0]])), *recalls, spent


def omissions():
    for name in (None, "matcher", "glance", "verifier"):
        detector = watchd.Detector()
        detector.cascade.stages.pop(name, None)
        if name == "verifier":
            detector.cascade.stages["merge"] = lambda _, rows: suppress(rows, 0.35, 0.65, len(rows))
        results = (
            score(boxes_of(detector), scenes) for scenes in (doorway_frames(), wider_scenes())
        )
        times = (
            cpu_ms([detector.detect], [scene.image for scene in scenes], 3)[0]
            for scenes in (doorway_frames(), wider_scenes())
        )
        cells = (
            f"{percent(r)}; {f:.3f}; {t:.2f}" for (r, f), t in zip(results, times, strict=True)
        )
        yield name or "nothing", *cells


@kernel
def _spin(weights, pixels, sums, out, count):
    """The kernels' one operation on operands that stay in the first cache."""
    a = b = c = d = e = f = g = h = lanes.load_sums(sums, 0, 1)
    for index in range(count):
        template = lanes.load_weights(a, weights, (index & 7) * 32, 0)
        a = lanes.add_pair_products(a, template, pixels, 0)
        b = lanes.add_pair_products(b, template, pixels, 2)
        c = lanes.add_pair_products(c, template, pixels, 4)
        d = lanes.add_pair_products(d, template, pixels, 6)
        e = lanes.add_pair_products(e, template, pixels, 8)
        f = lanes.add_pair_products(f, template, pixels, 10)
        g = lanes.add_pair_products(g, template, pixels, 12)
        h = lanes.add_pair_products(h, template, pixels, 14)
    for index, total in enumerate((a, b, c, d, e, f, g, h)):
        lanes.store_scaled(out, 16 * index, total, 0, 0)


def peak_share(cascade):
    ones, count = np.ones(256, np.int16), 1 << 22
    (spent,) = cpu_ms([lambda n: _spin(ones, ones, np.ones(16, np.int32), ones.copy(), n)], [count])
    peak = 8 * 32 * count / spent / 1e6
    yield "peak", round(peak), ""
    for name, packed, shape in (
        ("coarse", cascade.coarse_network, (1, 168, 216, 1)),
        ("matcher", cascade.templates.projections, (60, 1, 1, 362)),
        ("glance", cascade.glance_network, (6, 24, 24, 2)),
        ("verifier", cascade.verifier_network, (6, 48, 48, 2)),
    ):
        (spent,) = cpu_ms(
            [lambda x, packed=packed: network.run(packed, x)], [np.ones(shape, np.int16)] * 200
        )
        speed = shape[0] * network.multiply_adds(packed, shape[1:]) / spent / 1e6
        yield name, round(speed), percent(speed / peak, 0)


def main():
    detector = watchd.Detector()
    detector.warm_up()
    table(["Recall; false faces a picture", "watchd", "YuNet"], accuracy(detector))
    table(["ms, watchd / YuNet", "Plain room", "Doorway", "Cluttered"], speed(detector))
    table(["Stage", "Survivors", "Doorway recall", "WIDER recall", "ms"], stages(detector))
    table(["Left out", "Doorway: recall; false; ms", "WIDER: recall; false; ms"], omissions())
    table(["Kernel", "G multiply-adds a second", "Of peak"], peak_share(detector.cascade))
