import numpy as np
import pytest

from watchd.recognition.background import Background, shipped, unit
from watchd.recognition.decision import Description, decide
from watchd.recognition.gallery import Gallery

CALIBRATION = Background.load(shipped("sface")).calibration
FACES = unit(np.random.default_rng(0).normal(size=(200, 128)))


def gallery(vectors, rate=0.001):
    return Gallery([f"p{n}" for n in range(len(vectors))], vectors, CALIBRATION, rate)


def looks(face, count, seed=0):
    noise = unit(np.random.default_rng(seed).normal(size=(count, 128)))
    return [Description(vector, 0.6) for vector in unit(face + 0.6 * noise)]


def test_agreeing_frames_give_a_name_and_one_frame_does_not():
    enrolled = gallery(FACES[:100])
    verdict = decide(enrolled, looks(FACES[7], 2), None)
    assert (verdict.person_id, verdict.confidence > 0.99) == ("p7", True)
    assert decide(enrolled, looks(FACES[7], 1), None).reason == "uncertain"


@pytest.mark.parametrize("quality", [0.3, 0.6, 1.0])
@pytest.mark.parametrize("seed", range(5))
def test_eleven_unknown_frames_and_one_lucky_match_give_no_name(seed, quality):
    frames = [*looks(FACES[150 + seed], 11, seed), Description(FACES[7], quality)]
    assert decide(gallery(FACES[:100]), frames, None).person_id is None


def test_look_alikes_give_no_name():
    twins = np.array([description.vector for description in looks(FACES[0], 2, seed=1)])
    between = [Description(unit(twins.sum(axis=0)), 0.6)] * 3
    assert decide(gallery(twins), between, None).reason == "uncertain"


def test_the_reason_is_the_fault_or_a_stranger():
    assert decide(gallery(FACES[:5]), looks(FACES[9], 3), None).reason == "stranger"
    assert decide(gallery(FACES[:5]), looks(FACES[9], 3), "blurred").reason == "blurred"
    assert decide(gallery(FACES[:0]), looks(FACES[9], 3), None).reason == "nobody_enrolled"


def test_the_threshold_follows_the_gallery_and_the_knob():
    assert CALIBRATION.threshold(10_000, 1e-3) > CALIBRATION.threshold(100, 1e-3)
    for people in (1, 100):
        assert CALIBRATION.threshold(people, 1e-4) > CALIBRATION.threshold(people, 1e-3)


def test_adding_one_by_one_equals_building_at_once():
    grown = gallery(FACES[:0])
    for number, vector in enumerate(FACES[:37]):
        grown.add(f"p{number}", vector)
    probe = looks(FACES[30], 1)[0].vector
    built, added = (each.match(probe) for each in (gallery(FACES[:37]), grown))
    assert (added.best.person_id, added.score) == ("p30", pytest.approx(built.score))


def test_a_small_face_gets_relief_only_against_clear_photos():
    enrolled = gallery(FACES[:1])
    assert enrolled.match(FACES[0], 50).threshold < enrolled.match(FACES[0], 90).threshold
    enrolled.seen_small = {"p0"}
    assert enrolled.match(FACES[0], 50).threshold > enrolled.match(FACES[0], 90).threshold
