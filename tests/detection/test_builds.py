"""The kernels again, compiled another way."""

import os
import subprocess
import sys

import pytest

from tests.rig import ROOT, footage

FACES = f"""
import cv2, watchd
for path in {[str(footage.COLLINS), str(footage.HOPPER)]}:
    for face in watchd.Detector(20, 0.05).detect(cv2.imread(path)):
        print(face.box, round(face.score, 6), face.landmarks.round(3).tolist())
"""


def python(*arguments, **variables):
    result = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | variables,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_a_generic_cpu_finds_the_same_faces(tmp_path):
    generic = python("-c", FACES, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path))
    assert generic.count("\n") >= 2
    assert generic == python("-c", FACES)


@pytest.mark.slow
def test_no_kernel_reads_out_of_bounds(tmp_path):
    files = "tests/numerics/test_kernels.py", "tests/detection/test_detector.py"
    report = python(
        "-m", "pytest", "-q", *files, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path)
    )
    assert " passed" in report
