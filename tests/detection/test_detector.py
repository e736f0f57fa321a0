import cv2
import numpy as np
import pytest

import watchd
from tests.rig import footage
from watchd.detection.model import SHIPPED

PORTRAIT = cv2.imread(str(footage.COLLINS))


@pytest.fixture(scope="module")
def detector():
    return watchd.Detector()


@pytest.mark.parametrize("seed", range(30))
def test_any_size_and_stride_gives_the_faces_of_a_plain_copy(detector, seed):
    rng = np.random.default_rng(seed)
    top, left = rng.integers(0, 40, 2)
    height, width = rng.choice([0, 1, 2, 7, 19, 33, 101, 187, 255], 2)
    view = PORTRAIT[top : top + height, left : left + width][:, :: rng.choice([1, -1, 2])]
    view = view[:, :, 1] if seed % 2 else view
    view.flags.writeable = False
    boxes = [face.box for face in detector.detect(view)]
    assert boxes == [face.box for face in detector.detect(view.copy())]
    assert all(x + w <= view.shape[1] and y + h <= view.shape[0] for x, y, w, h in boxes)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_flat_image_has_no_face(detector, level):
    assert detector.detect(np.full((131, 217), level, np.uint8)) == []


@pytest.mark.parametrize("image", [np.zeros((50, 50)), np.zeros((50, 50), np.int16), None, [[1]]])
def test_a_wrong_type_is_named(detector, image):
    with pytest.raises(TypeError, match="uint8"):
        detector.detect(image)


def test_a_wrong_shape_is_named(detector):
    with pytest.raises(ValueError, match="grey"):
        detector.detect(np.zeros((9, 9, 2), np.uint8))


@pytest.mark.parametrize("roll", [-20, 0, 20])
@pytest.mark.parametrize("zoom", [0.45, 1, 3])
def test_landmarks_follow_the_face(detector, roll, zoom):
    (plain,) = detector.detect(PORTRAIT)
    turn = cv2.getRotationMatrix2D((0, 0), roll, zoom)
    turn[:, 2] = 400 - turn[:, :2] @ plain.landmarks.mean(axis=0)
    (face,) = detector.detect(cv2.warpAffine(PORTRAIT, turn, (800, 800)))
    expected = plain.landmarks @ turn[:, :2].T + turn[:, 2]
    assert np.abs(face.landmarks - expected).max() < 0.06 * zoom * plain.box[2]


def test_a_face_that_fills_the_frame_or_is_cut_by_it(detector):
    x, y, width, height = detector.detect(PORTRAIT)[0].box
    assert len(detector.detect(PORTRAIT[y : y + height, x : x + width])) == 1
    assert len(detector.detect(PORTRAIT[:, x + width // 5 :])) == 1


def test_the_weights_are_small():
    assert SHIPPED.stat().st_size < 2e6
