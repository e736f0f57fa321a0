"""Getting SFace from a stand-in for the hub, and doing without it."""

import time

import cv2
import pytest

from tests.rig import MODELS, footage, until
from tests.rig.servers import Web
from tests.rig.site import Site
from watchd.recognition import sface
from watchd.recognition.describer import choose_describer


@pytest.fixture
def bare(tmp_path, running):
    """A site with no model."""
    return running(Site(tmp_path / "bare", models=tmp_path / "absent"))


def with_hub(site, running, answer):
    site.env["HF_ENDPOINT"] = running(Web(answer)).url


@pytest.mark.slow
@pytest.mark.shared
def test_the_gallery_moves_to_sface_once_the_hub_answers(bare, running, one_visitor):
    replies, paths = [(403, b"")], []
    with_hub(bare, running, lambda request: paths.append(request.path) or replies[-1])
    assert "answered 403" in bare.cli("enrol", "Eileen", footage.COLLINS).stderr
    bare.configure(cameras={"door": {"url": one_visitor, "loop": True}}).start()
    assert bare.await_events("visit.identified")[0].person == "Eileen"
    assert "WATCHD_MODEL_DIR" in bare.cli("status").stdout
    replies.append((200, (MODELS / sface.FILE_NAME).read_bytes()))
    until(lambda: bare.status().describer == "sface", 50)
    status = bare.status()
    assert status.degraded == {}
    assert bare.await_events("visit.identified", after=status.seq)[0].person == "Eileen"
    assert set(paths) == {f"/{sface.REPOSITORY}/resolve/main/{sface.FILE_NAME}"}


def test_a_wrong_download_is_not_kept(bare, running):
    with_hub(bare, running, lambda request: (200, b"not the model"))
    assert "wrong checksum" in bare.cli("enrol", "Eileen", footage.COLLINS).stderr
    assert list(bare.folder.rglob("*.onnx")) == []


@pytest.mark.slow
def test_a_silent_hub_holds_a_command_for_under_a_minute(bare, running):
    with_hub(bare, running, lambda request: time.sleep(100))
    started = time.monotonic()
    said = bare.cli("enrol", "Eileen", footage.COLLINS).stderr
    assert 30 < time.monotonic() - started < 70
    assert "waiting for 127.0.0.1" in said
    assert "download failed" in said


def test_a_silent_hub_does_not_hold_the_daemon_up(bare, running):
    with_hub(bare, running, lambda request: time.sleep(100))
    assert until(lambda: bare.start().status().describer) == "builtin"
    assert "still being loaded or downloaded" in bare.status().degraded["sface"]


def test_too_old_an_opencv_is_named_and_nothing_is_downloaded(monkeypatch):
    monkeypatch.setattr(cv2, "getVersionMajor", lambda: 4)
    monkeypatch.setattr(cv2, "getVersionMinor", lambda: 10)
    monkeypatch.delattr(sface, "fetch")
    describer, trouble = choose_describer("sface")
    assert describer.name == "builtin"
    assert "needs OpenCV 4.11 or later" in trouble
    assert "pip install --upgrade opencv-python-headless" in trouble


def test_a_damaged_crop_costs_only_that_photo(enrolled):
    enrolled.cli("enrol", "Grace", footage.HOPPER)
    with enrolled.store() as store:
        store.rows("DELETE FROM descriptors")
        store.rows("UPDATE photos SET crop = x'00' WHERE id = 2")
    result = enrolled.cli("identify", footage.COLLINS)
    assert "Eileen (" in result.stdout
    assert "photo 2 is damaged" in result.stderr
