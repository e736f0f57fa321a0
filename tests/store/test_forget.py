"""`watchd forget` on what the daemon really stored."""

import time

import av
import cv2
import numpy as np
import pytest

from tests.rig import footage
from tests.rig.history import add_visit
from watchd.store import corrections, people, timeline


def visits(site):
    with site.store() as store:
        return timeline.page(store, timeline.Selection(), 99)[::-1]


@pytest.fixture(scope="module")
def apart(videos):
    """Collins, and twenty seconds later Hopper."""
    walkers = [footage.walker(), footage.walker(footage.HOPPER, 24, 27)]
    return footage.encode(videos / "apart.mp4", footage.frames(walkers, 28))


@pytest.mark.parametrize("by_restore", [False, True])
def test_a_visit_from_before_enrolment_goes_and_a_strangers_stays(
    site, apart, tmp_path, by_restore
):
    site.configure(cameras={"door": {"url": apart}}).start().process.wait()
    site.cli("enrol", "Eileen", footage.COLLINS)
    site.cli("backup", tmp_path / "backup")
    said = site.cli("forget", "Eileen", typed="n\n", status=1).stdout
    assert "1 visit, 2 pictures (0 from other people's visits) and 1 clip" in said
    assert [visit.snapshot for visit in visits(site)] == [True, True]
    if by_restore:  # the visit is in the backup alone
        with site.store() as store:
            store.rows("DELETE FROM visits")
    site.cli("forget", "Eileen", "--yes")
    if by_restore:
        site.cli("restore", tmp_path / "backup", "--yes")
    assert [(v.reason, v.face, v.snapshot) for v in visits(site)] == [
        ("forgotten", False, False),
        ("nobody_enrolled", True, True),
    ]
    assert [visit.clip for visit in visits(site)] == [False, True]


def test_a_users_word_outweighs_a_face(site, one_visitor):
    site.configure(cameras={"door": {"url": one_visitor}}).start().process.wait()
    with site.store() as store:
        corrections.correct(store, visits(site)[0].id, None)
    site.cli("enrol", "Eileen", footage.COLLINS)
    assert "0 visits, 0 pictures" in site.cli("forget", "Eileen", "--yes").stdout
    assert visits(site)[0].face


def test_later_snapshots_that_show_them_sitting_still_go(enrolled):
    def pictures(*portraits):
        walkers = [
            footage.walker(portrait, 0, 1, (x, x), widths=(90, 90))
            for portrait, x in zip(portraits, (200, 440), strict=False)
        ]
        jpeg = cv2.imencode(".jpg", next(footage.frames(walkers, 1)))[1].tobytes()
        return {
            "snapshot": jpeg,
            "face": cv2.imencode(".jpg", np.zeros((112, 112), np.uint8))[1].tobytes(),
        }

    both, alone, at = (
        pictures(footage.HOPPER, footage.COLLINS),
        pictures(footage.HOPPER),
        time.time() - 9000,
    )
    with enrolled.store() as store:
        add_visit(store, people.require(store, "Eileen"), at)
        for later, shown in ((100, alone), (500, both), (1000, both), (1100, alone)):
            add_visit(store, at=at + later, pictures=shown)
    assert "(4 from other people's visits)" in enrolled.cli("forget", "Eileen", "--yes").stdout
    assert [(visit.reason, visit.snapshot) for visit in visits(enrolled)[1:]] == [
        ("stranger", kept) for kept in (True, False, False, True)
    ]


@pytest.mark.slow
def test_a_busy_doors_clips_are_cut_at_a_minute_with_no_gap(site, tmp_path):
    walkers = [footage.walker(start=0, end=2.5, path=(x, x + 60)) for x in (120, 460)]
    laps = [list(footage.frames([walker], 2.5)) for walker in walkers]
    images = (image for lap in range(56) for image in laps[lap % 2])
    video = footage.encode(tmp_path / "busy.mp4", images, size=(480, 270), preset="ultrafast")
    site.configure(cameras={"door": {"url": video}}).start().process.wait()
    with site.store() as store:
        rows = store.rows("SELECT name, started, ended FROM clips ORDER BY started")
    assert len(rows) == 3
    for name, started, ended in rows:
        with av.open(str(site.state / "clips" / name)) as clip:
            assert clip.duration / 1e6 == pytest.approx(ended - started, abs=0.2)
        assert ended - started < 61
    assert all(rows[n + 1][1] <= rows[n][2] for n in range(2))
    assert all(visit.clip for visit in visits(site))


def test_a_broken_config_stops_neither_a_restore_nor_an_erasure(enrolled, tmp_path):
    enrolled.cli("backup", tmp_path / "backup")
    enrolled.configure(cameras={"door": {"url": "rtsp://camera.example", "password_file": "gone"}})
    enrolled.cli("restore", tmp_path / "backup", "--yes")
    assert "default settings" in enrolled.cli("forget", "Eileen", "--yes").stderr
    assert enrolled.json("people") == []
