import csv
from importlib.util import find_spec

import pytest

from tests.conftest import need
from tests.rig import DATA, footage
from watchd.training.splits import lfw_people, studio_people

pytestmark = pytest.mark.shared


@pytest.fixture
def little_data(tmp_path):
    data = tmp_path / "data"
    for folder, count in (("wider/train", 80), ("lfw", 100), ("backgrounds", 10)):
        (data / folder).mkdir(parents=True)
        for path in sorted((DATA / folder).iterdir())[:count]:
            (data / folder / path.name).symlink_to(path)
    for labels, folder in (("wider/train.csv", "wider/train"), ("lfw-landmarks.csv", "lfw")):
        with (DATA / labels).open() as source, (data / labels).open("w") as target:
            heading, *rows = csv.reader(source)
            kept = [row for row in rows if (data / folder / row[0]).exists()]
            csv.writer(target).writerows([heading, *kept])
    return data


@pytest.mark.timeout(400)
@pytest.mark.slow
def test_train_makes_a_detector_and_resumes(site, little_data, empty_hall):
    need(find_spec("torch"), "PyTorch")
    command = "train", little_data, "--effort", 0.01, "--empty", empty_hall
    site.cli(*command)
    first = (weights := site.folder / "trained/cascade.npz").read_bytes()
    (line,) = site.json("detect", footage.COLLINS, "--weights", weights)
    assert line["file"] == str(footage.COLLINS)
    assert "verifier: taken from" in site.cli(*command).stderr
    assert weights.read_bytes() == first


def test_no_held_out_person_trains_anything():
    for split, folder in ((lfw_people, "lfw"), (studio_people, "orl"), (studio_people, "yale-b")):
        held, used = (split(DATA / folder, held_out=flag) for flag in (True, False))
        assert held
        assert not held.keys() & used.keys()
