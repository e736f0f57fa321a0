"""Files that a browser shows whole, and the one face in them."""

import io
import random
import resource
import subprocess
import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter

from tests.rig.footage import COLLINS, HOPPER
from tests.rig.site import WATCHD
from watchd.enrolment.portraits import PortraitFinder
from watchd.errors import WatchdError
from watchd.photos import decode_photo
from watchd.photos.webp import webp_pixels

PHOTO = Image.open(COLLINS).convert("RGB")
finder = PortraitFinder()


def saved(kind, image=PHOTO, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def with_chunk(kind, body, damage=0):
    png, check = saved("PNG"), zlib.crc32(kind + body) ^ damage
    return png[:33] + len(body).to_bytes(4) + kind + body + check.to_bytes(4) + png[33:]


def with_segment(marker, body):
    return b"\xff\xd8\xff" + marker + (len(body) + 2).to_bytes(2) + body + saved("JPEG")[2:]


FRAMES = {"save_all": True, "append_images": [Image.new("RGB", PHOTO.size)]}
SIDEWAYS = b"Exif\0\0MM\0*\0\0\0\x08\0\1\x01\x12\0\2\0\0\0\4odd\0\0\0\0\0"  # text for a number
WHOLE = {
    "no end marker": lambda: saved("JPEG", quality=95)[:-2],
    "progressive, no end marker": lambda: saved("JPEG", progressive=True)[:-2],
    "half an end marker": lambda: saved("JPEG", progressive=True)[:-1],
    "trailing junk": lambda: saved("JPEG") + bytes(range(256)),
    "MPO": lambda: saved("MPO", **FRAMES),
    "EXIF that is noise": lambda: with_segment(b"\xe1", b"Exif\0\0" + bytes(range(99))),
    "EXIF cut short": lambda: with_segment(b"\xe1", b"Exif\0\0MM\0*"),
    "EXIF of the wrong type": lambda: with_segment(b"\xe1", SIDEWAYS),
    "a cut colour profile": lambda: with_segment(b"\xe2", b"ICC_PROFILE\0"),
    "PNG with bad EXIF": lambda: with_chunk(b"eXIf", b"nonsense"),
    "PNG with a bad comment": lambda: with_chunk(b"tEXt", b"a\0b", damage=1),
    "PNG with a long comment": lambda: with_chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(2**21))),
    "PNG with no end": lambda: saved("PNG")[:-12],
    "animated GIF": lambda: saved("GIF", **FRAMES),
    "animated WebP": lambda: saved("WEBP", **FRAMES),
    "animated PNG": lambda: saved("PNG", **FRAMES),
    "grey with alpha": lambda: saved("PNG", PHOTO.convert("LA")),
    "1-bit": lambda: saved("PNG", PHOTO.resize((1280, 1500)).convert("1")),
    "ICO": lambda: saved("ICO", PHOTO.resize((256, 256))),
    "AVIF": lambda: saved("AVIF"),
}


def shows_collins(data):
    crops = (finder.from_photo(each, "").crop.mean(axis=2) for each in (data, saved("PNG")))
    return np.corrcoef([crop.ravel() for crop in crops])[0, 1] > 0.8


@pytest.mark.parametrize("kind", WHOLE)
def test_what_a_browser_shows_whole_is_read(kind):
    assert shows_collins(WHOLE[kind]())


@pytest.mark.parametrize(
    ("kind", "options"),
    [("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {}), ("WEBP", {}), ("GIF", {})],
)
def test_a_file_cut_short_is_damaged(kind, options):
    data = saved(kind, **options)
    for share in (0.1, 0.3, 0.5, 0.7, 0.9, 0.98):
        with pytest.raises(WatchdError, match="damaged"):
            decode_photo(data[: int(share * len(data))])


def test_a_jpeg_cut_at_a_restart_marker_is_damaged():
    data = saved("JPEG", restart_marker_rows=1)
    with pytest.raises(WatchdError, match="damaged"):
        decode_photo(data[: data.index(b"\xff\xd5")])


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_mangled_files_are_read_or_refused_in_one_line():
    rng, small, read = random.Random(2), PHOTO.resize((48, 48)), 0
    for kind in ("JPEG", "PNG", "GIF", "WEBP", "BMP", "ICO"):
        for _ in range(100):
            data = bytearray(saved(kind, small))
            data[rng.randrange(200)] = rng.randrange(256)
            with suppress(WatchdError):
                assert decode_photo(bytes(data[: rng.choice([None, 150, -9])]), 64).shape[2] == 3
                read += 1
    assert read > 50


def scan(second, size=(2480, 3508)):
    """An A4 page with a card in its corner, whose second portrait is nearer the middle."""
    page = Image.new("RGB", size, "white")
    page.paste(PHOTO.resize((300, 350)), (80, 120))
    page.paste(second, (780, 330))
    return saved("JPEG", page)


def test_an_id_card_gives_its_main_portrait():
    ghost = PHOTO.resize((210, 245)).convert("L").point(lambda level: 150 + level * 0.4)
    assert shows_collins(data := scan(ghost))
    assert finder.from_photo(data, "").crop.min() < 100


def test_a_pale_subject_is_not_taken_for_a_ghost_of_a_bystander():
    photo = Image.new("RGB", (900, 300), "grey")
    subject = PHOTO.resize((256, 300))
    photo.paste(Image.blend(subject, Image.new("RGB", subject.size, "white"), 0.5), (322, 0))
    photo.paste(Image.open(HOPPER).resize((256, 300)), (644, 0))
    assert shows_collins(saved("JPEG", photo))


def test_a_sheet_of_passport_photos_is_one_face_but_two_people_are_two():
    sheet = Image.new("RGB", (440, 250))
    for left in (0, 220):
        sheet.paste(PHOTO.resize((214, 250)), (left, 0))
    assert shows_collins(saved("JPEG", sheet))
    sheet.paste(Image.open(HOPPER).resize((214, 250)), (220, 0))
    with pytest.raises(WatchdError, match="none plainly dominates"):
        finder.from_photo(saved("JPEG", sheet), "")


def test_a_small_face_on_a_large_scan_is_found():
    page = Image.new("RGB", (4960, 7016), "white")
    page.paste(PHOTO.resize((256, 300)), (100, 100))
    assert shows_collins(saved("JPEG", page))


def test_a_smear_is_refused_and_a_soft_photo_is_not():
    photo = PHOTO.resize((250, 293))
    assert shows_collins(saved("JPEG", photo.filter(ImageFilter.GaussianBlur(2))))
    with pytest.raises(WatchdError, match="blurred"):
        finder.from_photo(saved("JPEG", photo.filter(ImageFilter.GaussianBlur(7))), "")


@pytest.mark.parametrize("shake", [np.ones((1, 25)), np.ones((25, 1)), np.eye(18)])
def test_a_shaken_photo_is_refused(shake):
    shaken = cv2.filter2D(np.asarray(PHOTO.resize((250, 293))), -1, shake / shake.sum())
    with pytest.raises(WatchdError, match="blurred"):
        finder.from_photo(saved("JPEG", Image.fromarray(shaken)), "")


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"exif": SIDEWAYS}])
def test_a_large_webp_that_fails_may_lack_memory(options, monkeypatch):
    def fail(*_, **__):
        raise OSError("could not create decoder object")

    data = saved("WEBP", **options)
    assert webp_pixels(data) == PHOTO.width * PHOTO.height
    monkeypatch.setattr(Image, "open", fail)
    with pytest.raises(WatchdError, match="the file is damaged"):
        decode_photo(data)
    monkeypatch.setattr("watchd.photos.decoding._LARGE_PIXELS", 100)
    with pytest.raises(WatchdError, match="enough memory"):
        decode_photo(data)


@pytest.mark.slow
def test_225_megapixels_fit_in_3_gb(site, tmp_path):
    for name, mode, portrait in (("Eileen", "RGB", COLLINS), ("Grace", "RGBA", HOPPER)):
        page = Image.new(mode, (15_000, 15_000), "white")
        page.paste(Image.open(portrait).resize((1700, 2000)), (6000, 6000))
        (tmp_path / "staff").mkdir(exist_ok=True)
        page.save(tmp_path / f"staff/{name}.png", compress_level=1)

    def capped(*words):
        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2)

        run = {"env": site.env, "preexec_fn": cap, "capture_output": True, "text": True}
        result = subprocess.run([*WATCHD, *words], **run)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert "2 of 2 people" in capped("enrol", "--from", tmp_path / "staff")
    assert "  Grace (" in capped("identify", tmp_path / "staff/Grace.png")
