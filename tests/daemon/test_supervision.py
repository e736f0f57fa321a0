"""The processes: stopped, killed, hung, reloaded and short of disk."""

import os
import random
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import pairwise

import psutil
import pytest

from tests.conftest import need
from tests.rig import footage, until
from tests.rig.site import WATCHD


def looping(video):
    return {"url": video, "loop": True}


@pytest.fixture(scope="module")
def lingerer(videos):
    """The hall is empty for long enough between laps that each is a visit of its own."""
    return footage.encode(
        videos / "lingerer.mp4", footage.frames([footage.walker(end=12, widths=(70, 110))], 16)
    )


def test_sigterm_ends_open_visits_and_exits_cleanly(enrolled, lingerer):
    enrolled.configure(cameras={"door": looping(lingerer)})
    enrolled.start().await_events("visit.identified")
    assert "already running" in enrolled.cli("run", "--config", enrolled.config, status=1).stderr
    until(lambda: "STATUS=1 of 1 cameras online, 1 enrolled" in " ".join(enrolled.heard()))
    assert enrolled.stop() == 0
    assert [visit.person for visit in enrolled.events("visit.ended")] == ["Eileen"]
    assert {"WATCHDOG=1", "STOPPING=1"} <= set(enrolled.heard())
    enrolled.cli("status", status=3)
    assert [path for path in enrolled.state.rglob("*") if path.stat().st_mode & 0o077] == []


def test_enrolment_takes_effect_within_two_seconds(site, lingerer):
    site.configure(cameras={"door": looping(lingerer)})
    site.start().await_events("visit.started")
    site.cli("enrol", "Eileen", footage.COLLINS)
    until(lambda: site.status().people == 1, 2)
    assert site.await_events("visit.identified")[0].person == "Eileen"


@pytest.mark.parametrize("child", ["capture", "recognition"])
@pytest.mark.slow
def test_a_hung_child_starves_the_watchdog_and_is_replaced(enrolled, lingerer, child):
    enrolled.configure(cameras={"door": looping(lingerer)})
    (visit,) = enrolled.start().await_events("visit.identified")
    hung = enrolled.processes()[child]
    hung.suspend()
    time.sleep(4)
    fed = enrolled.heard().count("WATCHDOG=1")
    time.sleep(2.5)
    assert enrolled.heard().count("WATCHDOG=1") == fed
    ended = enrolled.await_events("visit.ended")[0]
    assert (ended.visit, ended.person) == (visit.visit, "Eileen")
    until(lambda: enrolled.heard().count("WATCHDOG=1") > fed)
    assert not hung.is_running()


def test_no_child_outlives_a_killed_supervisor(site):
    site.configure(console={})
    processes = site.start().processes()
    processes["capture"].suspend()
    site.process.kill()
    site.process.wait()

    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    until(lambda: not any(map(alive, processes.values())), 3)


def test_reload_touches_only_what_changed(site, empty_hall):
    camera = looping(empty_hall)
    site.configure(workers=2, cameras={"kept": camera, "gone": camera})
    processes = site.start().processes()
    site.await_events("camera.online", 2)
    site.reload(workers=2, cameras={"kept": camera, "new": camera})
    site.await_events("camera.online", camera="new")
    until(lambda: set(site.status().cameras) == {"kept", "new"})
    site.reload(workers=2, cameras={"kept": {"ulr": "x"}})
    until(lambda: "reload refused" in site.log.read_text())
    assert "nearest valid one is 'url'" in site.log.read_text()
    assert set(site.status().cameras) == {"kept", "new"}
    assert len(site.events(camera="kept")) == 1
    assert site.processes() == processes


@pytest.mark.timeout(400)
@pytest.mark.slow
def test_nothing_is_lost_over_two_hundred_kills(enrolled, tmp_path):
    site, rng, seen, done = enrolled, random.Random(0), [], threading.Event()
    walkers = [footage.walker(start=0, end=1, widths=(70, 110))]
    video = footage.encode(tmp_path / "busy.mp4", footage.frames(walkers, 1.5))
    site.configure(cameras={"door": looping(video), "gate": {"url": video}})
    site.start()

    def read():
        with site.subscribe() as feed:
            while (event := feed.get(3)) or not done.is_set():
                seen.extend([event] if event else [])

    def enrol_and_kill():
        for number in range(40):
            photo = tmp_path / "photo.jpg"
            photo.write_bytes(footage.HOPPER.read_bytes() + b"%d" % number)
            command = [*WATCHD, "enrol", f"Grace {number}", photo, "--force"]
            with subprocess.Popen(command, env=site.env, stdout=subprocess.DEVNULL) as enrolling:
                with suppress(subprocess.TimeoutExpired):
                    enrolling.wait(rng.uniform(0.3, 3))
                enrolling.kill()

    threads = [threading.Thread(target=job, daemon=True) for job in (read, enrol_and_kill)]
    for thread in threads:
        thread.start()
    for kills in range(160):
        time.sleep(rng.uniform(0, 0.4) if kills % 10 else rng.uniform(1.5, 3.5))
        victim = rng.choices(["recognition", "capture", "supervisor"], [6, 3, 1])[0]
        until(lambda victim=victim: site.processes().get(victim)).kill()
        if victim == "supervisor":
            site.process.wait()
            site.start(wait=False)
    threads[1].join()
    site.await_events("visit.ended", after=site.events()[-1].seq)
    site.stop()
    done.set()
    threads[0].join()

    stored = site.events()
    assert [event.seq for event in stored] == list(range(1, len(stored) + 1))
    assert seen == stored
    kinds = Counter((event.visit, event.type) for event in stored if event.visit)
    assert set(kinds.values()) == {1}
    assert all((visit, "visit.ended") in kinds for visit, kind in kinds if kind == "visit.started")
    assert len(site.events("visit.started")) >= 10
    assert all(person["photos"] == 1 for person in site.json("people"))
    with site.store() as store:
        assert store.value("PRAGMA integrity_check") == "ok"


@pytest.fixture
def small_disk(site):
    need(os.geteuid() == 0, "root, to mount a small disk")
    site.state.mkdir()
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=64m,mode=700", "none", site.state], check=True
    )
    yield site.state
    site.stop()
    subprocess.run(["umount", "--lazy", site.state], check=True)


@pytest.mark.slow
def test_a_full_disk_loses_pictures_and_no_event(small_disk, enrolled, one_visitor):
    site = enrolled
    site.configure(cameras={"door": looping(one_visitor)})
    site.start().await_events("visit.ended")
    filling = threading.Event()

    def fill():
        with (small_disk / "filler").open("ab", 0) as file, suppress(OSError):
            while True:
                file.write(bytes(4096))

    def keep_full():
        while filling.is_set():
            fill()
            time.sleep(0.01)

    fill()
    until(lambda: "disk" in site.status().degraded)
    site.await_events("visit.ended", 2)
    with site.store() as store:
        assert store.value("SELECT count(*) FROM pictures") == 0
    filling.set()
    (thread := threading.Thread(target=keep_full)).start()
    time.sleep(10)
    filling.clear()
    thread.join()
    assert "disk" in site.status().degraded
    (small_disk / "filler").unlink()
    until(lambda: "disk" not in site.status().degraded)
    visits = site.await_events("visit.ended", 4)
    gaps = [(b.time - a.time).total_seconds() for a, b in pairwise(visits)]
    assert max(gaps) < 12  # the video lasts 8 s
