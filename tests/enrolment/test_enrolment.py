"""Photos and names as users bring them."""

import shutil
import struct
import unicodedata
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

import watchd.photos  # noqa: F401  (teaches Pillow HEIF)
from tests.rig import DATA, footage
from tests.rig.footage import COLLINS, HOPPER
from watchd.training.splits import lfw_people

# What turns an upright picture into the stored pixels of each EXIF orientation.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def roster(site):
    return {person["name"]: person["photos"] for person in site.json("people")}


def copy_of(portrait, path):
    """Other bytes for the same picture."""
    path.write_bytes(portrait.read_bytes() + str(path).encode())
    return path


def test_every_kind_of_photo_is_the_same_person(enrolled, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    photo = Image.open(COLLINS)
    for orientation, turn in STORED.items():
        (exif := Image.Exif())[0x0112] = orientation
        photo.transpose(turn).save(folder / f"exif-{orientation}.jpg", exif=exif)
    photo.save(folder / "phone.heic")
    photo.save(folder / "heic.jpg", "HEIF", quality=80)
    photo.convert("RGBA").save(folder / "alpha.png")
    photo.convert("CMYK").save(folder / "cmyk.JPG")
    photo.convert("P").save(folder / "palette.png")
    Image.fromarray(np.asarray(photo.convert("L"), np.uint16) << 8).save(folder / "deep.png")
    photo.resize((6400, 7500)).save(folder / "48 megapixels.jpeg")
    files = sorted(folder.iterdir())
    names = [
        [face["person"] for face in line["faces"]] for line in enrolled.json("identify", *files)
    ]
    assert names == [["Eileen"]] * len(files)
    (folder / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    assert "rejected" not in enrolled.cli("enrol", "eileen", folder).stderr
    assert roster(enrolled) == {"Eileen": len(files) + 1}


def test_names_stay_text(enrolled):
    name = "Eileen"
    for new in (
        "김민수",
        "O'Neil",
        "../x",
        "<b>",
        "[red]%s{0}",
        unicodedata.normalize("NFD", "José"),
        "=1+1",
    ):
        enrolled.cli("rename", name, new)
        name = unicodedata.normalize("NFC", new)
        assert enrolled.cli("people").stdout.startswith(name)
    assert ",'=1+1," in enrolled.cli("events", "--csv", "--person", name).stdout
    assert "at most 200" in enrolled.cli("rename", name, "x" * 201, status=1).stderr


def test_each_rejection_has_its_reason(site, tmp_path):
    pair = np.hstack([cv2.resize(cv2.imread(str(path)), (200, 230)) for path in (COLLINS, HOPPER)])
    cv2.imwrite(str(tmp_path / "pair.jpg"), pair)
    cv2.imwrite(str(tmp_path / "wall.jpg"), np.full((300, 300), 128, np.uint8))
    (tmp_path / "cut.jpg").write_bytes(COLLINS.read_bytes()[:2000])
    header = b"IHDR" + struct.pack(">IIBBBBB", 50_000, 50_000, 8, 0, 0, 0, 0)
    chunks = b"\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)
    reasons = {
        "pair.jpg": "none plainly dominates",
        "wall.jpg": "no face found",
        "cut.jpg": "damaged",
        "huge.png": "over 250 megapixels",
        "absent.jpg": "no such file",
    }
    lines = site.cli("enrol", "Ada", *(tmp_path / name for name in reasons), status=1).stderr
    for line, (name, reason) in zip(lines.splitlines(), reasons.items(), strict=True):
        assert name in line
        assert reason in line
    assert roster(site) == {}


def test_an_odd_photo_and_a_second_name_are_caught(site, tmp_path):
    again, third = (copy_of(COLLINS, tmp_path / name) for name in ("b.jpg", "c.jpg"))
    said = site.cli("enrol", "Eileen", COLLINS, HOPPER, again).stderr
    assert "hopper.jpg: it doesn't look like the same person" in said
    assert "looks like Eileen" in site.cli("enrol", "Twin", third, status=1).stderr
    site.cli("enrol", "Twin", third, "--force")
    (face,) = site.json("identify", COLLINS)[0]["faces"]
    assert (face["person"], face["reason"]) == (None, "uncertain")
    assert "runner-up" in face["shortfall"]
    site.cli("merge", "Twin", "Eileen")
    site.cli("remove-photo", "Eileen", site.json("people", "Eileen")[0]["photo"])
    assert roster(site) == {"Eileen": 2}


def test_from_a_video_a_camera_and_a_visit(site, rtsp, one_visitor, two_visitors):
    site.cli("enrol", "Eileen", one_visitor)
    site.configure(cameras={"door": {"url": two_visitors}}).start().process.wait()
    named, stranger = site.events("visit.ended")
    assert (named.person, stranger.reason) == ("Eileen", "stranger")
    site.cli("enrol", "Grace", "--visit", stranger.visit)
    assert site.events("visit.corrected")[0].person == "Grace"
    before = roster(site)["Eileen"]
    rtsp.publish(
        "door",
        footage.encode(
            site.folder / "near.mp4",
            footage.frames([footage.walker(start=0, end=2, widths=(80, 120))], 2),
        ),
    )
    site.cli("enrol", "Eileen", rtsp.url("door"))
    assert roster(site)["Eileen"] > before


@pytest.mark.shared
def test_importing_a_folder_twice_adds_nothing(site, tmp_path):
    for name, photos in list(lfw_people(DATA / "lfw", held_out=True).items())[:20]:
        shutil.copytree(photos[0].parent, tmp_path / "staff" / name)
    site.cli("enrol", "--from", tmp_path / "staff")
    first = roster(site)
    assert len(first) >= 19
    site.cli("enroll", "--from", tmp_path / "staff")
    assert roster(site) == first


def test_detect_draws_pictures_and_video(site, tmp_path):
    video = footage.encode(tmp_path / "walk.mp4", footage.frames([footage.walker(start=0)], 1))
    lines = site.json("detect", COLLINS, video, "--draw")
    assert len(lines) == 1 + 25
    assert set(lines[0]["faces"][0]) == {"box", "score", "landmarks"}
    assert sorted(path.name for path in site.folder.glob("*-faces.*")) == [
        "collins-faces.jpg",
        "walk-faces.mp4",
    ]
