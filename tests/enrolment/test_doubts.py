"""Photos that disagree: when they are enrolled, and when SFace arrives."""

import shutil

import cv2
import numpy as np
import pytest

from tests.rig import MODELS, until
from tests.rig.footage import COLLINS, HOPPER
from tests.rig.history import add_person
from watchd.config import Recognition
from watchd.enrolment.enroller import Enroller
from watchd.enrolment.portraits import PortraitFinder
from watchd.enrolment.sharpness import SMEAR, SOFT, sharpness
from watchd.enrolment.sources import enrol_person
from watchd.recognition.agreement import odd_ones
from watchd.recognition.describer import builtin_describer
from watchd.recognition.doubts import review
from watchd.recognition.roster import Roster
from watchd.store import people

from .test_layout import CALIBRATIONS, readings


class Faces:
    """Stands in for SFace, whose vectors are put straight into the store."""

    name, key, calibration = "sface", "made-up", CALIBRATIONS["sface"]

    class background:
        projection = np.empty((1, 4096))


def doubted(store, photos):
    """From "Name/who vouches/n=face; ...". Gives the doubtful photos' places in that list."""
    for reading in readings(photos, "sface"):
        name, checked_by, _ = reading.path
        photo = people.add_photo(store, name, reading.shown, "", b"", checked_by=checked_by)
        people.save_descriptor(store, Faces.key, photo, reading.samples[0].vector.tobytes())
    (roster := Roster(store, Faces, 0.001)).complete()
    first = review(store, roster)
    assert review(store, roster) == first
    assert "Ada" not in (first.summary or "")
    return [doubt.photo - 1 for doubt in first.doubts]


@pytest.mark.parametrize(
    ("photos", "expected"),
    [
        ("Ada/builtin/1=a; Ada/builtin/2=a; Bob/builtin/1=b", []),
        ("Ada/builtin/1=a; Ada/builtin/2=x; Ada/builtin/3=a", [1]),
        ("Ada/builtin/1=a; Ada/builtin/2=x", [0, 1]),
        ("Ada/confirmed/1=a; Ada/builtin/2=x; Ada/builtin/3=x", [1, 2]),
        ("Ada/builtin/1=a; Ada/builtin/2=b; Bob/builtin/1=b", [1]),
        ("Ada/sface/1=a; Bob/builtin/1=a", [1]),
        ("Ada/builtin/1=a; Ada/user/2=x; Twin/user/1=a", []),
    ],
)
def test_which_photos_are_doubted(store, photos, expected):
    assert doubted(store, photos) == expected


def test_the_majority_is_kept_and_then_the_best():
    def odd(photos, grades):
        vectors = np.array([each.samples[0].vector for each in readings(photos, "sface")])
        return odd_ones(vectors, vectors[:0], CALIBRATIONS["sface"], np.array(grades)).tolist()

    assert odd("1=a; 2=b; 3=b", [1, 0.3, 0.3]) == [True, False, False]
    assert odd("1=a; 2=b", [0.4, 0.7]) == [True, False]
    assert odd("1=a; 2=a; 3=b; 4=b", [0.4, 0.5, 0.3, 0.7]) == [True, True, False, False]


@pytest.mark.parametrize("vector", [b"", b"short", "text", b"\xff" * 4])
def test_a_damaged_descriptor_is_made_again(store, vector):
    describer, ada = builtin_describer(), add_person(store, "Ada")
    right = Roster(store, describer, 0.001)
    right.complete()
    size = describer.background.projection.shape[1]
    people.save_descriptor(store, describer.key, 1, vector * size if len(vector) == 4 else vector)
    match = Roster(store, describer, 0.001).complete().match(right.vectors([1])[0])
    assert (match.best.person_id, match.best.similarity) == (ada, pytest.approx(1, abs=1e-4))


@pytest.mark.shared
@pytest.mark.parametrize(
    "blur", [lambda crop: cv2.GaussianBlur(crop, (0, 0), 9), lambda crop: cv2.blur(crop, (1, 31))]
)
def test_a_smear_that_is_enrolled_keeps_no_clear_photo_out(store, monkeypatch, blur):
    monkeypatch.setenv("WATCHD_MODEL_DIR", str(MODELS))
    crop = PortraitFinder().from_photo(COLLINS.read_bytes(), "").crop
    smear = cv2.imencode(".png", blur(crop))[1].tobytes()
    people.add_photo(store, "Eileen", "smear", "smear.jpg", smear, checked_by="sface")
    enroller = Enroller(store, Recognition(), fetch=False)
    assert enrol_person(enroller, "Eileen", [str(COLLINS)], {}).added == 1
    assert [doubt.photo for doubt in review(store, enroller.roster).doubts] == [1]
    assert enrol_person(enroller, "Eileen", [str(HOPPER)], {}).added == 0


@pytest.mark.shared
def test_one_clear_photo_outvotes_one_soft_one(store, monkeypatch):
    monkeypatch.setenv("WATCHD_MODEL_DIR", str(MODELS))
    crop = PortraitFinder().from_photo(HOPPER.read_bytes(), "").crop
    blurs = (cv2.GaussianBlur(crop, (0, 0), tenths / 10) for tenths in range(10, 90))
    soft = next(each for each in blurs if SMEAR < sharpness(each) < SOFT)
    png = cv2.imencode(".png", soft)[1].tobytes()
    people.add_photo(store, "Eileen", "soft", "soft.jpg", png, checked_by="sface")
    enroller = Enroller(store, Recognition(), fetch=False)
    assert enrol_person(enroller, "Eileen", [str(COLLINS)], {}).added == 1
    assert [doubt.photo for doubt in review(store, enroller.roster).doubts] == [1]


@pytest.mark.shared
def test_sface_arrives_and_reports_what_builtin_let_in(site, tmp_path):
    site.env["WATCHD_MODEL_DIR"] = str(tmp_path / "none")
    site.cli("enrol", "Eileen", COLLINS, HOPPER)
    assert site.json("people")[0]["doubts"] == []
    site.env["WATCHD_MODEL_DIR"] = str(MODELS)
    assert site.json("people")[0]["doubts"] == [1, 2]
    site.cli("people", "eileen", "--confirm", 1)
    assert [bool(photo["doubt"]) for photo in site.json("people", "Eileen")] == [False, True]
    assert "check photo 2 of Eileen" in site.cli("enrol", "Eileen", COLLINS).stderr
    site.cli("remove-photo", "Eileen", 2)
    assert site.cli("people").stderr == ""


@pytest.mark.shared
def test_status_and_doctor_report_doubts_when_sface_arrives_under_the_daemon(site, tmp_path):
    site.env["WATCHD_MODEL_DIR"] = str(models := tmp_path / "models")
    site.cli("enrol", "Eileen", COLLINS, HOPPER)
    assert list(site.start().status().degraded) == ["sface"]
    shutil.copytree(MODELS, models, dirs_exist_ok=True)
    assert "(number 1, 2)" in until(lambda: site.status().degraded.get("photos"))
    assert site.cli("doctor", status=1).stdout.count("FAIL  photos: 2 enrolled photos") == 1
    site.cli("remove-photo", "Eileen", 2)
    until(lambda: not site.status().degraded)
    assert "Eileen" not in site.log.read_text()
