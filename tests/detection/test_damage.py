"""Damaged weights, and a damaged cache of compiled kernels."""

import os
import random
import subprocess
import sys

import pytest

from tests.rig import footage
from watchd.detection.model import SHIPPED, Model
from watchd.errors import Damaged


def test_weights_cut_or_overwritten_anywhere_are_refused(tmp_path):
    whole, rng, path = SHIPPED.read_bytes(), random.Random(0), tmp_path / "cascade.npz"
    for place in [0, *(rng.randrange(len(whole)) for _ in range(20))]:
        for damaged in (whole[:place], whole[:place] + rng.randbytes(512) + whole[place + 512 :]):
            path.write_bytes(damaged)
            with pytest.raises(Damaged, match="leave `weights` out"):
                Model.load(path)


def test_the_daemon_refuses_cut_weights(site, empty_hall):
    weights = site.folder / "cascade.npz"
    weights.write_bytes(SHIPPED.read_bytes()[:100_000])
    site.configure(detection={"weights": weights}, cameras={"a": {"url": empty_hall, "loop": True}})
    for words in (["run"], ["detect", "--weights", weights, footage.COLLINS]):
        assert site.cli(*words, status=1).stderr.count("is damaged") == 1


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cut_cache_mends_itself(tmp_path, suffix):
    script = tmp_path / "script.py"
    script.write_text(
        "from watchd.numerics.jit import kernel\n"
        "double = kernel(lambda x: 2 * x)\n"
        "print(double(21), sum(double.stats.cache_hits.values()))"
    )

    def run():
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        result = subprocess.run(
            [sys.executable, script], env=environment, capture_output=True, text=True, check=True
        )
        return result.stdout.strip(), "being rebuilt" in result.stderr

    assert run() == ("42 0", False)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    os.truncate(path, path.stat().st_size // 2)
    assert [run(), run()] == [("42 0", True), ("42 1", False)]
