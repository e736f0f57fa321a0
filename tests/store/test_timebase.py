"""Ages and spans under a wall clock that is wrong, on a machine whose clocks the test holds."""

import random
import shutil
import time
from pathlib import Path

import pytest

from tests.rig.clocks import Machine
from tests.rig.history import add_person, add_visit
from watchd.config import Storage
from watchd.events import new_visit_id
from watchd.store import clips, erasure, history, presence, retention, timebase, timeline, visits
from watchd.store.database import Store
from watchd.store.history import Entry

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
PICTURES = {"snapshot": b"jpeg"}


@pytest.fixture
def machine(monkeypatch):
    return Machine(monkeypatch)


def visit_with_clip(store, **fields):
    clips.add(store, "door", time.time() - 5, time.time(), random.randbytes(9))
    return add_visit(store, pictures=PICTURES, **fields)


def kept(store):
    """Visits, pictures and clips, after retention has had its turn."""
    while retention.expire(store, Storage()):
        pass
    return [store.value(f"SELECT count(*) FROM {t}") for t in ("visits", "pictures", "clips")]


def run_for(machine, store, seconds, every=3000):
    store.rows("PRAGMA synchronous = OFF")
    kept(store)
    while seconds > 0:
        machine.wait(min(every, seconds))
        seconds -= every
        kept(store)


def trouble(store):
    return timebase.sync(store).trouble or ""


@pytest.mark.parametrize("error", [YEAR, 8 * DAY, -HOUR, -YEAR])
@pytest.mark.parametrize("lasts", [4, 50 * 60])
def test_a_jump_deletes_nothing_and_is_reported(machine, store, error, lasts):
    visit_with_clip(store)
    machine.error = error
    run_for(machine, store, lasts)
    assert "clock" in trouble(store)
    visit_with_clip(store)
    machine.error = 0
    assert (kept(store), trouble(store)) == ([2, 2, 2], "")
    newest = timeline.page(store, timeline.Selection(since=time.time() - 3, until=time.time()), 9)
    assert [visit.clip for visit in newest] == [True]  # dated again by the clock put right
    run_for(machine, store, 7 * DAY + 60)
    assert kept(store) == [2, 0, 0]


def test_what_is_stored_in_1970_gets_its_full_time_and_its_true_date(machine, store):
    machine.error = 100 - machine.true
    visit_with_clip(store)
    assert "1970" in trouble(store)
    machine.error = 0
    run_for(machine, store, 6.9 * DAY)
    assert (kept(store), trouble(store)) == ([1, 1, 1], "")
    assert timeline.page(store, timeline.Selection(since=time.time() - 7 * DAY), 1)
    run_for(machine, store, 23.2 * DAY)
    assert kept(store) == [0, 0, 0]


def test_time_switched_off_counts_once_the_clock_has_held(machine, store):
    visit_with_clip(store)
    machine.reboot(off_for=10 * DAY)
    assert (kept(store), trouble(store)) == ([1, 1, 1], "")
    assert history.age(store, 1) == pytest.approx(10 * DAY, abs=9)
    visit_with_clip(store)
    run_for(machine, store, DAY + HOUR)
    assert kept(store) == [2, 1, 1]


@pytest.mark.parametrize("error", [YEAR, -YEAR, -1.7e9])
def test_a_start_with_a_wrong_clock_deletes_nothing(machine, store, error):
    visit_with_clip(store)
    machine.reboot(off_for=100)
    machine.error = error
    run_for(machine, store, 20 * HOUR)
    visit_with_clip(store)
    assert "clock" in trouble(store)
    machine.reboot(off_for=100)
    machine.error = 0
    run_for(machine, store, 5 * DAY)
    assert (kept(store), trouble(store)) == ([2, 2, 2], "")


@pytest.mark.parametrize("error", [YEAR, -1.7e9])
def test_an_upgrade_under_a_wrong_clock_deletes_nothing(machine, tmp_path, error):
    shutil.copy(Path(__file__).with_name("format-1.db"), tmp_path / "watchd.db")
    with Store.open(tmp_path) as store:
        machine.true, machine.error = store.value("SELECT max(time) FROM events") + DAY, error
        assert kept(store)[:2] == [2, 4]
        machine.error = 0
        run_for(machine, store, 5 * DAY)
        assert kept(store)[:2] == [2, 4]
        run_for(machine, store, 2 * DAY + 60)
        assert kept(store)[:2] == [2, 0]


@pytest.mark.parametrize("seed", range(12))
def test_no_run_of_brief_errors_and_reboots_expires_anything_early(machine, store, seed):
    rng, born = random.Random(seed), {}
    for _ in range(30):
        born[add_visit(store, pictures=PICTURES)] = machine.true - 2
        if rng.random() < 0.3:
            machine.reboot(off_for=rng.choice([60, HOUR, 3 * DAY]))
        if rng.random() < 0.5:
            machine.error = rng.choice([YEAR, 9 * DAY, HOUR, -HOUR, -YEAR, -1.7e9])
            run_for(machine, store, rng.choice([4, 3000]))
            born[add_visit(store, pictures=PICTURES)] = machine.true - 2
            machine.error = 0
        run_for(machine, store, rng.choice([1, HOUR, DAY]))
        left = {visit for (visit,) in store.rows("SELECT visit FROM pictures")}
        assert left >= {visit for visit, at in born.items() if machine.true - at < 7 * DAY - 5}
    run_for(machine, store, 7 * DAY + 60)
    assert kept(store)[1] == 0


@pytest.mark.parametrize("step", [-HOUR, HOUR, -YEAR])
def test_a_visit_across_a_step_has_its_true_length_and_its_true_neighbours(machine, store, step):
    ada, visit = add_person(store, "Ada"), new_visit_id()
    far = visit_with_clip(store)
    run_for(machine, store, abs(step) % YEAR or 99)  # so that the step lands on it
    visits.record(store, visits.Record(Entry("visit.started", time.time(), "door", visit)))
    machine.error = step
    machine.wait(5)
    near = visit_with_clip(store)
    visits.record(store, visits.Record(Entry("visit.ended", time.time(), "door", visit, ada)))
    assert store.value("SELECT ended - started FROM visits WHERE id = ?", visit) == pytest.approx(5)
    started, ended = store.rows("SELECT time FROM events WHERE visit = ? ORDER BY seq", visit)
    assert started < ended
    assert history.age(store, history.extent(store).last) == pytest.approx(0, abs=0.01)
    plan = erasure.plan(store, [ada])
    assert (plan.visits, plan.bystanders, len(plan.clips)) == ([visit], [near], 1)
    assert far not in plan.bystanders


def test_an_uptime_that_leaps_is_no_better_than_a_clock_that_does(machine, store):
    visit_with_clip(store)
    machine.error, machine.uptime = YEAR, machine.uptime + YEAR
    assert (kept(store), "forward by 365 days" in trouble(store)) == ([1, 1, 1], True)
    machine.error, machine.uptime = 0, machine.uptime - YEAR
    run_for(machine, store, 6.9 * DAY)
    assert (kept(store), trouble(store)) == ([1, 1, 1], "")


def test_a_machine_that_is_off_at_night_and_at_weekends_expires_on_time(machine, store):
    born = {}
    for day in range(50):
        if day % 7 < 5:
            born[add_visit(store, pictures=PICTURES)] = machine.true
            run_for(machine, store, 9 * HOUR)
            oldest = min(born[visit] for (visit,) in store.rows("SELECT visit FROM pictures"))
            assert (machine.true - oldest < 10 * DAY, trouble(store)) == (True, "")
        machine.reboot(off_for=15 * HOUR if day % 7 < 5 else DAY)
    assert kept(store)[0] < 25


@pytest.mark.parametrize("error", [YEAR, 20 * HOUR])
def test_a_jump_is_never_taken_for_time_switched_off(machine, store, error):
    visit_with_clip(store)
    run_for(machine, store, 4.5 * DAY)
    machine.reboot(off_for=60)
    run_for(machine, store, 600)
    machine.error = error
    run_for(machine, store, 2.4 * DAY)
    assert kept(store) == [1, 1, 1]


def test_a_nodes_backlog_falls_in_the_time_that_the_hub_was_off(machine, store):
    ada, stranger = add_person(store, "Ada"), visit_with_clip(store)
    machine.reboot(off_for=3 * HOUR)
    late = [add_visit(store, ada, time.time() - ago) for ago in range(3 * HOUR - 30, 0, -30)]
    plan = erasure.plan(store, [ada])
    assert (len(plan.visits), stranger in plan.bystanders, plan.clips) == (len(late), False, [])


def test_an_upgrade_after_a_run_in_1970_expires_on_time(machine, tmp_path):
    shutil.copy(Path(__file__).with_name("format-1.db"), tmp_path / "watchd.db")
    with Store.open(tmp_path) as store:
        machine.true = store.value("SELECT max(time) FROM events") + 60
        store.rows("INSERT INTO events (time, type) VALUES (99, 'camera.online')")
        run_for(machine, store, 7 * DAY + 60)
        assert (kept(store)[:2], trouble(store)) == ([2, 0], "")


def test_a_clock_that_is_fast_from_the_start_misdates_nothing_once_put_right(machine, store):
    add_visit(store)
    machine.reboot(off_for=100)
    machine.error = YEAR
    add_visit(store)
    machine.error = 0
    assert trouble(store) == ""
    dates = [started for (started,) in store.rows("SELECT started FROM visits ORDER BY rowid")]
    assert dates == pytest.approx([machine.true - 102, machine.true - 2], abs=0.01)
    run_for(machine, store, 29 * DAY)
    assert (kept(store)[0], trouble(store)) == (2, "")


def test_presence_follows_the_true_order(machine, store):
    ada = add_person(store, "Ada")
    add_visit(store, ada, direction="in")
    machine.wait(60)
    machine.error = -HOUR
    add_visit(store, ada, direction="out")
    assert presence.present(store, time.time()) == []
