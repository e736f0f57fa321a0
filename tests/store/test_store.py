import shutil
import sqlite3
import time
from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from tests.rig import footage, until
from tests.rig.history import add_person, add_visit
from watchd.config import Storage
from watchd.store import clips, corrections, history, people, presence, retention, timeline

DAY = 86400
SAMPLES = sorted(Path(__file__).parent.glob("format-*.db"))


def expire(store, **limits):
    while retention.expire(store, Storage(**limits)):
        pass


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_every_released_format_opens_whole(site, sample):
    site.state.mkdir()
    shutil.copy(sample, site.state / "watchd.db")
    assert [(one["name"], one["photos"]) for one in site.json("people")] == [("Eileen Collins", 1)]
    ended = site.json("events", "--type", "visit.ended")
    assert [(visit["person"], visit["reason"]) for visit in ended] == [
        ("Eileen Collins", None),
        (None, "stranger"),
    ]
    site.cli("snapshot", ended[0]["visit"], "visit.jpg")
    (seen,) = site.json("identify", footage.COLLINS)
    assert seen["faces"][0]["person"] == "Eileen Collins"


def test_there_is_a_sample_of_this_format(store):
    assert f"format-{store.value('PRAGMA user_version')}.db" in [path.name for path in SAMPLES]


def test_a_newer_store_is_refused_untouched(site):
    with site.store() as store:
        store.rows("PRAGMA user_version = 99")
    before = (site.state / "watchd.db").read_bytes()
    for command in (["people"], ["run", "--config", site.config]):
        assert "newer watchd" in site.cli(*command, status=1).stderr
    assert (site.state / "watchd.db").read_bytes() == before


def test_pictures_and_events_expire_by_age(store):
    now, pictures = time.time(), {"snapshot": b"jpeg"}
    ids = [add_visit(store, at=now - days * DAY, pictures=pictures) for days in (31, 8, 1)]
    for days in (8, 1):
        clips.add(store, "door", now - days * DAY - 3, now - days * DAY + 5, b"mp4")
    expire(store)
    kept = [(v.id, v.snapshot, v.clip) for v in timeline.page(store, timeline.Selection(), 9)]
    assert kept == [(ids[2], True, True), (ids[1], False, False)]
    assert history.extent(store)[2:] == (2, 6)
    assert len(list((store.folder / "clips").iterdir())) == 1


def test_over_the_cap_clips_go_first_and_events_last(store):
    for age in range(100, 0, -1):
        at = time.time() - 100 * age
        add_visit(store, at=at, pictures={"snapshot": bytes(50_000)})
        clips.add(store, "door", at, at + 5, bytes(100_000))
    retention.hold_reserve(store, Storage(max_megabytes=3))
    expire(store, max_megabytes=3)
    newest, *_, oldest = timeline.page(store, timeline.Selection(), 200)
    assert (newest.snapshot, newest.clip, oldest.snapshot) == (True, False, False)
    assert history.extent(store).expired == 0
    assert sum(path.stat().st_size for path in store.folder.rglob("*")) < 3e6


def test_a_clock_that_steps_back_keeps_the_order(store):
    first, second = add_visit(store, at=2e9), add_visit(store, at=1e9)
    bodies = [body for *_, body in history.read(store, 0, 9)]
    assert [first.encode() in body for body in bodies] == [True, True, False, False]
    assert second.encode() in bodies[-1]


def test_a_users_correction_stands(store):
    ada, visit = add_person(store, "Ada"), add_visit(store)
    corrections.correct(store, visit, ada)
    people.merge(store, "Ada", people.name_of(store, add_person(store, "Augusta")))
    assert timeline.page(store, timeline.Selection(), 1)[0].person == "Augusta"


def test_presence_and_the_day_that_daylight_saving_ends(store):
    paris, ada = ZoneInfo("Europe/Paris"), add_person(store, "Ada")
    early, late = (
        datetime(2026, 10, 25, *at, tzinfo=paris).timestamp() for at in ((0, 5), (23, 55))
    )
    add_visit(store, ada, early, direction="in")
    assert [row.person for row in presence.present(store, early + 60)] == ["Ada"]
    add_visit(store, ada, late, direction="out")
    assert presence.present(store, late + 60) == []
    (row,) = presence.attendance(store, date(2026, 10, 25), paris)
    assert (f"{row.first_in:%H:%M}", f"{row.last_out:%H:%M}", row.visits) == ("00:05", "23:55", 2)
    hours = timeline.by_hour(store, timeline.Selection(), paris)
    assert (hours[0], hours[23], sum(hours)) == (1, 1, 2)


def test_forget_leaves_no_byte_and_no_gap(site, two_visitors):
    name = "Eileen Zzyzx"
    site.cli("enrol", name, footage.COLLINS)
    site.configure(cameras={"door": {"url": two_visitors, "loop": True}})
    site.start().await_events("visit.ended", 2)
    video = until(lambda: list(site.state.glob("clips/*.mp4")))[0].read_bytes()
    site.reload()
    until(lambda: not site.status().cameras)
    with site.store() as store:
        query = "SELECT crop FROM photos UNION SELECT vector FROM descriptors"
        blobs = [blob for (blob,) in store.rows(f"{query} UNION SELECT image FROM pictures")]
    traces = [name.encode(), b"zzyzx", b"collins.jpg"]
    traces += [blob[len(blob) // 2 :][:24] for blob in (*blobs, video)]
    assert sum(trace in site.stored_bytes() for trace in traces) >= 8
    site.cli("forget", name, "--yes")
    stored = site.stored_bytes()
    assert [trace for trace in traces if trace in stored] == []
    events = site.events()
    assert (events[-1].type, events[-1].person) == ("person.forgotten", None)
    with site.subscribe() as feed:
        assert [feed.get(5).seq for _ in events] == list(range(1, len(events) + 1))
    until(lambda: site.status().people == 0, 3)


def test_a_restore_under_the_daemon_brings_back_nobody_forgotten(enrolled, tmp_path):
    site, backup = enrolled, tmp_path / "my backup?.db"
    site.cli("enrol", "Grace Zzyzx", footage.HOPPER)
    site.start().cli("backup", backup)
    assert "exists already" in site.cli("backup", backup, status=1).stderr
    site.cli("forget", "Grace Zzyzx", "--yes")
    site.cli("rename", "Eileen", "Someone Else")
    with site.subscribe() as feed:
        before = [feed.get(5) for _ in range(4)]
        site.cli("restore", backup, "--yes")
        notice = feed.get(5)
        assert (notice.type, notice.store != before[0].store) == ("feed.reset", True)
        assert feed.get(5).type == "person.forgotten"
    assert [one["name"] for one in site.json("people")] == ["Eileen"]
    assert b"Zzyzx" not in site.stored_bytes()
    until(lambda: site.status().people == 1)


def test_a_bad_backup_changes_nothing(enrolled, tmp_path):
    text, foreign, cut = (tmp_path / name for name in ("text", "foreign", "cut"))
    text.write_text("not a database" * 100)
    with closing(sqlite3.connect(foreign)) as other:
        other.execute("CREATE TABLE t (a)")
    enrolled.cli("backup", cut)
    cut.write_bytes(cut.read_bytes()[:30_000])
    for path in (text, foreign, cut, tmp_path / "absent"):
        assert str(path) in enrolled.cli("restore", path, "--yes", status=1).stderr
    assert len(enrolled.json("people")) == 1
