"""A daemon with a gallery, a camera server, and footage like a camera's."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil

from tests.rig import ROOT, doorway, footage
from tests.rig.servers import MediaMtx
from tests.rig.site import Site

CLIP, ARRIVES = 6, 1.0  # seconds; the face is wide enough from its first frame


class Bench:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.site = self.keep(Site(folder / "site"))
        self.gallery = doorway.gallery(folder / "gallery")
        (self.gallery / "Eileen.jpg").symlink_to(footage.COLLINS)
        self.site.cli("enrol", "--from", self.gallery)
        self.rtsp = self.keep(MediaMtx(folder))

    def keep(self, thing):
        self._stack.callback(thing.stop)
        return thing

    def clips(self, size, bits):
        """A visit and an empty hall, with sensor noise, at a constant bit rate."""
        grain = (
            np.random.default_rng(0)
            .normal(0, 2, (7, size[1], size[0], 1))
            .repeat(3, 3)
            .astype(np.int8)
        )
        walker = footage.walker(start=ARRIVES, end=ARRIVES + 3, widths=(44, 100))
        options = {"g": "50", "crf": "10", "maxrate": str(bits), "bufsize": str(bits)}
        for name, walkers in (("visit", [walker]), ("idle", [])):
            path = self.folder / f"{name}-{size[1]}.mp4"
            if not path.exists():
                frames = enumerate(footage.frames(walkers, CLIP))
                noisy = (
                    cv2.add(cv2.resize(image, size), grain[n % 7], dtype=cv2.CV_8U)
                    for n, image in frames
                )
                footage.encode(path, noisy, **options)
            yield path

    def minute(self, size=(640, 360), bits=500_000):
        visit, idle = self.clips(size, bits)
        return [idle, visit, *[idle] * (60 // CLIP - 2)]


@contextmanager
def bench():
    with tempfile.TemporaryDirectory(prefix="watchd-bench-") as folder, ExitStack() as stack:
        yield Bench(Path(folder), stack)


@contextmanager
def peer(*arguments):
    command = [sys.executable, "-m", "benchmarks.reference", *map(str, arguments)]
    with psutil.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def cpu_over(seconds, *groups):
    """The CPU seconds that each group of processes takes a second."""

    def spent():
        return np.array([sum(sum(p.cpu_times()[:2]) for p in group) for group in groups])

    before = spent()
    time.sleep(seconds)
    return ((spent() - before) / seconds).tolist()


def megabytes(site):
    return sum(process.memory_full_info().pss for process in site.processes().values()) / 1e6
