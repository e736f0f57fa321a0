"""Files through the real processes: what is a visit, and what isn't."""

import cv2
import numpy as np
import pytest

from tests.rig import DATA, doorway, footage
from tests.rig.footage import COLLINS, HOPPER, encode, frames, walker


def ended(events):
    return [
        event["person"] or event["reason"] for event in events if event["type"] == "visit.ended"
    ]


def kinds(events):
    return [event["type"] for event in events if event["type"] != "camera.online"]


def by_file(site, *paths):
    events = site.json("run", *paths)
    return {path.stem: [e for e in events if e["camera"] == path.stem] for path in paths}


def test_formats_that_cameras_and_phones_make(enrolled, tmp_path):
    walk = list(frames([walker()], 4))
    sideways = (cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE) for image in walk)
    paths = [
        encode(tmp_path / "hevc.mp4", walk, "libx265"),
        encode(tmp_path / "ten-bit.mkv", walk, pixels="yuv420p10le"),
        encode(tmp_path / "mjpeg.avi", walk, "mjpeg", pixels="yuvj422p"),
        encode(tmp_path / "phone.mov", sideways, rotation=90, bf="2"),
        encode(tmp_path / "bare.h264", walk),
    ]
    found = {name: ended(events) for name, events in by_file(enrolled, *paths).items()}
    assert found == {path.stem: ["Eileen"] for path in paths}


def test_a_trial_repeats_itself_and_stores_nothing(enrolled, two_visitors):
    keys = "seq", "type", "person", "confidence", "reason", "box", "position"
    first, second = (
        [[e[k] for k in keys] for e in enrolled.json("run", two_visitors)] for _ in "12"
    )
    assert first == second
    assert sum(row[1] == "visit.ended" for row in first) == 2
    assert [event.type for event in enrolled.events()] == ["person.enrolled"]


def test_hiding_and_crossing(enrolled, tmp_path):
    slow = list(frames([walker(end=7, widths=(60, 90))], 7.5))
    hidden = slow[:50] + list(frames([], 2.8)) + slow[120:]
    pair = [
        walker(COLLINS, 0.4, 5, (140, 500), widths=(70, 80)),
        walker(HOPPER, 0.4, 5, (500, 140), widths=(80, 90)),
    ]
    paths = encode(tmp_path / "hidden.mp4", hidden), encode(tmp_path / "cross.mp4", frames(pair, 6))
    found = by_file(enrolled, *paths)
    assert ended(found["hidden"]) == ["Eileen"]
    assert sorted(name == "Eileen" for name in ended(found["cross"])) == [False, True]


def test_light_and_posters_are_not_visitors(site, tmp_path):
    (hall,) = frames([], 0.01)
    grey = cv2.cvtColor(cv2.cvtColor(hall, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    fade = [(hall * share).astype(np.uint8) for share in np.linspace(0.3, 1, 50)]
    light = [hall] * 50 + [grey // 2] * 75 + fade + [hall] * 75 + [hall // 3] * 75
    poster = hall.copy()
    poster[60:200, 40:160] = cv2.resize(cv2.imread(str(HOPPER)), (120, 140))
    days = ([poster] * 600 + [poster // 40] * 100) * 2 + [poster] * 100
    found = by_file(
        site, encode(tmp_path / "light.mp4", light), encode(tmp_path / "poster.mp4", days)
    )
    assert kinds(found["light"]) == []
    assert len(ended(found["poster"])) == 1


def test_blind_spots(site, tmp_path):
    (hall,) = frames([], 0.01)
    covered = [hall] * 50 + [np.full_like(hall, 9)] * 125 + [hall] * 50
    back = walker(end=4.5, path=(600, 60))
    back.portrait[:] = 40
    paths = encode(tmp_path / "lens.mp4", covered), encode(tmp_path / "back.mp4", frames([back], 8))
    found = by_file(site, *paths)
    assert [e["type"] for e in found["lens"]] == [
        "camera.online",
        "camera.obscured",
        "camera.online",
    ]
    assert kinds(found["back"]) == ["motion.unexplained"]


def test_reasons(enrolled, tmp_path):
    walk = list(frames([walker(HOPPER)], 4))
    dark = encode(tmp_path / "dark.mp4", (image // 9 for image in walk), crf="12")
    soft = encode(tmp_path / "soft.mp4", (cv2.GaussianBlur(image, (0, 0), 5) for image in walk))
    found = by_file(enrolled, dark, soft)
    assert (ended(found["dark"]), ended(found["soft"])) == (["too_dark"], ["blurred"])


def test_nobody_enrolled(site, one_visitor):
    assert ended(site.json("run", one_visitor)) == ["nobody_enrolled"]


def test_zones_choose_where_to_look(enrolled, two_visitors):
    left, right = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]], [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]
    everywhere = [[0, 0], [1, 0], [1, 1], [0, 1]]
    layouts = {
        "left": {"zones": {"mat": {"points": left, "direction": "in"}}},
        "right": {"direction": "out", "zones": {"street": {"points": left, "ignore": True}}},
        "both": {"zones": {"a": {"points": left}, "b": {"points": right}}},
        "none": {"zones": {"all": {"points": everywhere, "ignore": True}}},
    }
    enrolled.configure(
        cameras={name: {"url": two_visitors, **own} for name, own in layouts.items()}
    )
    enrolled.cli("run")
    seen = {
        name: [(e.person, e.zone, e.direction) for e in enrolled.events("visit.ended", name)]
        for name in layouts
    }
    assert seen == {
        "left": [("Eileen", "mat", "in")],
        "right": [(None, None, "out")],
        "both": [("Eileen", "a", None), (None, "b", None)],
        "none": [],
    }
    assert enrolled.events("motion", "none") == []
    assert [row["person"] for row in enrolled.json("report", "--now")] == ["Eileen"]


@pytest.mark.shared
def test_people_seen_from_behind(site):
    site.configure(
        cameras={"room": {"url": DATA / "clips/room.mp4"}, "cars": {"url": DATA / "clips/cars.mp4"}}
    )
    site.cli("run")
    entries = site.events("motion.unexplained", "room")
    assert len(entries) == 6
    assert site.events("visit") == []
    site.cli("snapshot", entries[0].visit, "entry.jpg")
    assert cv2.imread(str(site.folder / "entry.jpg")) is not None


@pytest.mark.shared
def test_the_doorway(site, tmp_path):
    site.cli("enrol", "--from", doorway.gallery(tmp_path / "people"))
    outcome = doorway.score(site.json("run", doorway.VIDEO))
    assert outcome.seen >= 11
    assert outcome.visits <= 14
    assert outcome.named >= 5
    assert outcome.wrong == 0


@pytest.mark.shared
def test_the_doorway_without_sface(site):
    site.configure(recognition={"describer": "builtin"})
    site.cli("enrol", "--from", doorway.PORTRAITS)
    outcome = doorway.score(site.json("run", doorway.VIDEO))
    assert outcome.named >= 3
    assert outcome.wrong == 0


def test_a_broken_file_gets_one_line(site, tmp_path, one_visitor):
    (tmp_path / "cut.mp4").write_bytes(one_visitor.read_bytes()[:5000])
    assert "not video" in site.cli("run", tmp_path / "cut.mp4", status=1).stderr
    assert "not video" in site.cli("detect", tmp_path / "cut.mp4", status=1).stderr
    assert site.json("detect", footage.COLLINS)[0]["faces"]
