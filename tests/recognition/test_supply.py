"""Getting SFace from a stand-in for the hub, and doing without it."""

import time

import pytest

from tests.rig import MODELS, footage, until
from tests.rig.servers import Web
from tests.rig.site import Site
from watchd.recognition import sface


@pytest.fixture
def bare(tmp_path, running):
    """A site with no model."""
    return running(Site(tmp_path / "bare", models=tmp_path / "absent"))


def with_hub(site, running, answer):
    site.env["HF_ENDPOINT"] = running(Web(answer)).url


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


def test_a_silent_hub_hangs_nothing(bare, running):
    with_hub(bare, running, lambda request: time.sleep(100))
    assert "download failed" in bare.cli("enrol", "Eileen", footage.COLLINS).stderr
    assert until(lambda: bare.start().status().describer) == "builtin"


def test_a_damaged_crop_costs_only_that_photo(enrolled):
    enrolled.cli("enrol", "Grace", footage.HOPPER)
    with enrolled.store() as store:
        store.rows("DELETE FROM descriptors")
        store.rows("UPDATE photos SET crop = x'00' WHERE id = 2")
    result = enrolled.cli("identify", footage.COLLINS)
    assert "Eileen (" in result.stdout
    assert "photo 2 is damaged" in result.stderr
