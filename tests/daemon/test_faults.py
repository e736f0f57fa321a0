"""Damaged files, and processes and threads that fail."""

import json
import sqlite3
import time
from contextlib import closing

import pytest
import zmq

from tests.rig import free_port, until
from tests.rig.history import add_person, add_visit
from watchd.feed.protocol import local_endpoint
from watchd.store import clips, people
from watchd.store.backup import back_up, restore
from watchd.store.database import Store
from watchd.store.forgetting import Traces, erase_all, unscrubbed


def heartbeat_says(site, cause):
    with zmq.Context.instance().socket(zmq.SUB) as feed:
        feed.connect(local_endpoint(site.state))
        feed.subscribe("heartbeat/")
        return until(
            lambda: feed.poll(100) and json.loads(feed.recv_multipart()[1])["degraded"].get(cause)
        )


def spoil(path, table):
    """Overwrite a table's first page, as a failing disk might."""
    with closing(sqlite3.connect(path)) as sql:
        (page,) = sql.execute(
            "SELECT rootpage FROM sqlite_master WHERE name = ?", [table]
        ).fetchone()
        while sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            pass
        with path.open("r+b") as file:
            file.seek(4096 * (page - 1))
            file.write(b"\xa5" * 4096)
        sql.execute("UPDATE meta SET gallery = gallery + 1")  # so that caches are dropped
        sql.commit()


@pytest.mark.parametrize("damage", ["cut", "zeroed", "empty", "page"])
def test_a_damaged_store_is_named_restored_over_and_within_forgets_reach(site, tmp_path, damage):
    with site.store() as store:
        add_visit(store, add_person(store, "Ada Zzyzx"))
    site.cli("backup", tmp_path / "backup")
    path = site.state / "watchd.db"
    whole = path.read_bytes()
    if damage == "page":
        spoil(path, "photos_person")
    else:
        path.write_bytes(
            {"cut": whole[:-9000], "zeroed": bytes(4096) + whole[4096:], "empty": b""}[damage]
        )
    damaged = path.read_bytes()
    for command in (["people"], ["run", "--config", site.config]):
        assert "watchd restore BACKUP" in site.cli(*command, status=1).stderr.splitlines()[-1]
    damaged = path.read_bytes() if damage == "page" else damaged
    assert "The damaged store is in" in site.cli("restore", tmp_path / "backup", "--yes").stdout
    assert [kept.read_bytes() for kept in site.state.glob("damaged-*/watchd.db")] == [damaged]
    assert len(site.events("visit")) == 3
    assert "1 damaged store" in site.cli("forget", "Ada Zzyzx", "--yes").stdout
    assert b"Zzyzx" not in site.stored_bytes()


@pytest.mark.parametrize(
    ("offset", "garbage"),
    [(60, b"\xff\x11\0\0"), (60, b"\1\0\0\0"), (63, b"\0"), (63, b"\1"), (47, b"U"), (18, b"U")],
)
def test_a_garbled_header_is_restored_over(store, tmp_path, offset, garbage):
    add_person(store, "Ada")
    back_up(store, tmp_path / "backup")
    store.sql.close()
    with store.path.open("r+b") as file:
        file.seek(offset)
        file.write(garbage)
    assert restore(store.folder, tmp_path / "backup", lambda *_: Traces(set(), set()))
    with Store.open(store.folder) as restored:
        assert people.find(restored, "Ada")


def test_a_clip_that_cannot_be_listed_leaves_no_file(store):
    spoil(store.path, "clips")
    with pytest.raises(sqlite3.DatabaseError):
        clips.add(store, "door", time.time(), time.time() + 5, b"mp4")
    assert list(store.folder.glob("clips/*")) == []


def test_the_daemon_finishes_an_erasure_that_was_cut_short(site):
    site.start()
    with site.store() as store:
        add_visit(store, ada := add_person(store, "Ada Zzyzx"))
        clips.add(store, "door", time.time() - 5, time.time(), b"a clip of her")
        erase_all(store, [ada], lambda *_: Traces(set(), set()))
        until(lambda: not unscrubbed(store), 10)
    assert [trace for trace in (b"Zzyzx", b"a clip of her") if trace in site.stored_bytes()] == []


def test_someone_who_is_only_in_a_damaged_store_can_be_forgotten(site, tmp_path):
    site.cli("backup", tmp_path / "backup")
    with site.store() as store:
        add_person(store, "Ada Zzyzx")
    spoil(site.state / "watchd.db", "events")
    site.cli("restore", tmp_path / "backup", "--yes")
    for name in ("Ada Zzyxz", "Ada", "Eve"):
        assert "nobody is enrolled" in site.cli("forget", name, "--yes", status=1).stderr
    assert b"Zzyzx" in site.stored_bytes()
    site.cli("forget", "Ada Zzyzx", "--yes")
    assert b"Zzyzx" not in site.stored_bytes()


def test_a_bad_page_shows_and_a_restore_mends_it_with_no_visit_lost(
    enrolled, tmp_path, one_visitor
):
    site = enrolled
    site.cli("backup", tmp_path / "backup")
    site.configure(console={}, cameras={"door": {"url": one_visitor, "loop": True}})
    processes = site.start().processes()
    site.await_events("camera.online")
    spoil(site.state / "watchd.db", "events_visit")
    assert "watchd restore" in heartbeat_says(site, "store")
    assert "store is damaged" in site.cli("status", status=1).stdout
    assert "store" in site.api().get("/api/status").json()["degraded"]
    until(lambda: site.status().held >= 3)
    site.cli("restore", tmp_path / "backup", "--yes")
    assert site.await_events("visit.ended", timeout=3)[0].person == "Eileen"
    until(lambda: "store" not in site.status().degraded, 5)
    assert site.processes() == processes


@pytest.mark.slow
def test_events_that_a_damaged_store_refused_outlast_a_stop(enrolled, tmp_path, one_visitor):
    site = enrolled
    site.cli("backup", tmp_path / "backup")
    site.configure(cameras={"door": {"url": one_visitor, "loop": True}}).start()
    (online,) = site.await_events("camera.online")
    spoil(site.state / "watchd.db", "events_visit")
    until(lambda: site.status().held >= 2)
    site.stop()
    site.cli("restore", tmp_path / "backup", "--yes")
    (ended,) = site.configure().start().await_events("visit.ended")
    assert (ended.person, 0 < (ended.time - online.time).total_seconds() < 4) == ("Eileen", True)
    assert not (site.state / "unstored.json").exists()


@pytest.mark.slow
def test_a_recogniser_that_cannot_start_again_is_spoken_for(enrolled, tmp_path):
    site = enrolled
    site.cli("backup", tmp_path / "backup")
    api = site.configure(console={}).start().api()
    spoil(site.state / "watchd.db", "photos_person")
    site.processes()["recognition"].kill()
    assert "watchd restore" in heartbeat_says(site, "recogniser process")
    for _ in range(3):  # between its starts, and during them
        assert "keeps dying" in site.cli("status", status=1).stdout
        assert "recogniser process" in api.get("/api/status").json()["degraded"]
    site.cli("restore", tmp_path / "backup", "--yes")
    until(lambda: (s := site.status()) and s.people == 1 and not s.crippled, 70)


@pytest.mark.parametrize("child", ["capture", "console"])
def test_any_child_that_keeps_being_killed_shows(site, child):
    site.configure(console={}).start()
    killed = set()
    while len(killed) < 3:
        (victim := until(lambda: site.processes().get(child))).kill()
        killed.add(victim.pid)
        time.sleep(0.1)
    assert "out of memory" in heartbeat_says(site, f"{child} process")
    assert "keeps dying" in site.cli("status", status=int(child == "capture")).stdout


@pytest.mark.parametrize("cut", [0, 0.5])
def test_cut_keys_get_one_line_with_no_secret(site, tmp_path, cut):
    site.configure(hub={"endpoint": f"tcp://127.0.0.1:{free_port()}"})
    site.cli("keys", "add", "node", tmp_path / "key", "--camera", "gate")
    whole = (path := site.state / "keys.json").read_bytes()
    recogniser = site.start().processes()["recognition"]
    path.write_bytes(whole[: int(cut * len(whole))])
    assert "keys.json is damaged: put a copy" in until(lambda: site.status().degraded.get("keys"))
    assert (recogniser.is_running(), list(site.status().cameras)) == (True, ["gate"])
    site.stop()
    for command in (["keys", "list"], ["keys", "remove", "node"], ["run", "-c", site.config]):
        (line,) = site.cli(*command, status=1).stderr.splitlines()
        assert "keys.json is damaged" in line
        assert json.loads(whole)["secret"][:8] not in line
    assert path.read_bytes() == whole[: int(cut * len(whole))]


@pytest.mark.parametrize("left", [bytes(33), b""])
def test_a_damaged_list_of_the_forgotten_stops_a_restore(site, tmp_path, left):
    site.cli("backup", tmp_path / "backup")
    (site.state / "forgotten.txt").write_bytes(left)
    said = site.cli("restore", tmp_path / "backup", "--yes", status=1).stderr
    assert "forgotten.txt is damaged" in said


FAILING_CAMERA = """
import sys
if "watchd.capture.process" in sys.orig_argv:
    from watchd.capture.watcher import Watcher
    watch = Watcher.watch
    Watcher.watch = lambda self, *a, **k: 1 / 0 if self._name == "bad" else watch(self, *a, **k)
"""


def test_one_cameras_exception_leaves_the_others_alone(enrolled, one_visitor):
    site, camera = enrolled, {"url": one_visitor, "loop": True}
    site.inject(FAILING_CAMERA)
    processes = site.configure(cameras={"bad": camera, "good": camera}).start().processes()
    assert site.await_events("visit.ended")[0].person == "Eileen"
    assert "ZeroDivisionError" in site.status().degraded["camera bad"]
    assert [event.type for event in site.events("camera", "good")] == ["camera.online"]
    assert site.processes() == processes
    site.stop()
    assert site.log.read_text().count("bad: unexpected error") > 1  # it was started again
    site.log.unlink()


@pytest.mark.shared
@pytest.mark.slow
def test_a_new_describer_for_a_large_gallery_is_no_hang(site):
    with site.store() as store, store.transaction():
        for number in range(600):
            add_person(store, f"Person {number}")
    site.configure(recognition={"describer": "builtin"})
    processes = site.start().processes()
    site.reload(recognition={"describer": "sface"})
    until(lambda: "moving" in site.status().degraded.get("sface", ""))
    assert (site.status().describer, site.status().people) == ("builtin", 600)
    until(lambda: site.status().describer == "sface", 120)
    assert (site.status().people, site.processes()) == (600, processes)
    assert "hung" not in site.log.read_text()
