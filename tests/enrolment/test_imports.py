"""Folders and zips, through the command line."""

import io
import os
import zipfile

import pytest

from tests.rig.footage import COLLINS, HOPPER
from watchd.enrolment.files import in_folder, in_zip
from watchd.errors import WatchdError

from .test_enrolment import roster


def tree(root, files):
    """Each photo gets bytes of its own."""
    for path, photo in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes((photo.read_bytes() if photo else b"") + path.encode())
    return root


def zipped(members, packing=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", packing) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def test_groups_one_level_too_high_with_a_line_each_and_totals(site, tmp_path):
    files = {
        "2026/staff/Collins, Eileen_01.JPG": COLLINS,
        "2026/staff/Collins, Eileen_02.JPG": COLLINS,
        "2026/staff/Nobody Here.jpg": None,
        "2026/contractors/Grace/photos/IMG_0001.JPG": HOPPER,
        "README.txt": None,
    }
    said = site.cli("enrol", "--from", root := tree(tmp_path / "all", files))
    assert said.stdout.splitlines() == [
        "Collins, Eileen: 2 photos added",
        "Grace: 1 photo added",
        "Nobody Here: 0 photos added, 1 rejected",
        "Total: 2 of 3 people enrolled; 3 photos added, 2 rejected",
    ]
    assert f"rejected {root}/2026/staff/Nobody Here.jpg: not a photo" in said.stderr
    assert "0 photos added, 3 already enrolled" in site.cli("enrol", "--from", root).stdout
    assert roster(site) == {"Collins, Eileen": 2, "Grace": 1}


def test_an_ambiguous_layout_stores_nothing(site, tmp_path):
    files = {"Ada/1.jpg": COLLINS, "staff/IMG_1.jpg": HOPPER}
    said = site.cli("enrol", "--from", tree(tmp_path / "all", files), status=1)
    (line,) = said.stderr.splitlines()
    assert "staff/IMG_1.jpg" in line
    assert roster(site) == {}


def test_a_zip_from_a_mac(site, tmp_path):
    members = {"x/Jose##/1.jpg": COLLINS.read_bytes(), "__MACOSX/x/._1.jpg": b"", "x/Bob/": b""}
    data = zipped(members | {"../x/Grace.jpg": HOPPER.read_bytes()})
    # A Mac writes decomposed UTF-8, and doesn't set the flag that says so.
    (archive := tmp_path / "staff.zip").write_bytes(data.replace(b"Jose##", "Jose\u0301".encode()))
    said = site.cli("enrol", "--from", archive)
    assert f"{archive}/x/Bob: the folder holds no photos" in said.stderr
    assert roster(site) == {"Grace": 1, "José": 1}
    assert not list(tmp_path.rglob("*.jpg"))


def test_bad_zips_are_refused_unread():
    bomb = bytearray(zipped({"a.jpg": b"x"}))
    entry = bomb.index(b"PK\1\2")
    locked = bomb[: entry + 8] + b"\1" + bomb[entry + 9 :]
    bomb[entry + 24 : entry + 28] = (2**31).to_bytes(4, "little")
    for data, cause in (
        (bomb, "2,048 MB"),
        (locked, "encrypted"),
        (bomb[:40], "damaged"),
        (zipped({"Jos#.jpg": b""}).replace(b"Jos#", b"Jos\x82"), "aren't UTF-8"),
    ):
        with pytest.raises(WatchdError, match=cause):
            in_zip(io.BytesIO(data), "staff.zip")
    (unbounded,) = in_zip(io.BytesIO(zipped({"a.jpg": b"x"}, zipfile.ZIP_BZIP2)), "staff.zip")
    with pytest.raises(WatchdError, match="unpack it"):
        unbounded.content()


def test_links_are_followed_but_not_round_in_circles(tmp_path):
    tree(tmp_path, {"all/staff/Ada.jpg": None, "elsewhere/1.jpg": None})
    staff = tmp_path / "all/staff"
    for name, target in {"Bob": "../../elsewhere", "up": "../..", "Cy.jpg": "gone"}.items():
        (staff / name).symlink_to(target)
    os.mkfifo(staff / "pipe")
    assert {file.path[1:]: callable(file.content) for file in in_folder(staff.parent)} == {
        ("Ada.jpg",): True,
        ("Bob", "1.jpg"): True,
        ("Cy.jpg",): False,
        ("pipe",): False,
    }


@pytest.mark.parametrize("words", ["Ada {}", "--from {}", "{} a.jpg", "Ada --visit {}"])
def test_a_password_is_never_echoed(site, words):
    url = f"rtsp://me:hunter2@127.0.0.1:{site.port}/a.jpg?key=hunter3"
    said = site.cli("enrol", *(word.format(url) for word in words.split()), status=1)
    assert "hunter" not in said.stdout + said.stderr
