"""What forgetting someone takes, and what it leaves."""

import json
import random
import sqlite3
import time
from contextlib import closing
from datetime import date

import pytest

from tests.rig.history import add_person, add_visit
from watchd.events import new_visit_id
from watchd.store import clips, corrections, forgetting, history, presence, timeline, visits
from watchd.store.backup import back_up, restore
from watchd.store.history import Entry
from watchd.store.spans import MARGIN, Coverage, Span

PICTURES = {"snapshot": b"jpeg", "face": b"jpeg"}


def no_search(store, ids):
    return forgetting.Traces(set(), set())


def forget(store, person_id):
    forgetting.forget(store, person_id, no_search)


def shown(store, visit):
    return next(v for v in timeline.page(store, timeline.Selection(), 99) if v.id == visit)


def events(store, **only):
    return [json.loads(row[2]) for row in history.read(store, 0, 999, history.Filter(**only))]


def step(store, kind, visit, at, person_id=None, nearest_id=None):
    entry = Entry(f"visit.{kind}", at, "door", visit, person_id)
    visits.record(store, visits.Record(entry, PICTURES, nearest_id or person_id))
    return visit


@pytest.mark.parametrize("said", ["Bo", None])
@pytest.mark.parametrize("still_open", [False, True])
def test_a_visit_corrected_away_stays(store, said, still_open):
    ada, now = add_person(store, "Ada"), time.time()
    visit = step(store, "identified", step(store, "started", new_visit_id(), now), now + 1, ada)
    if not still_open:
        step(store, "ended", visit, now + 2, ada)
    corrections.correct(store, visit, bo := said and add_person(store, said))
    assert [event["type"] for event in events(store, person_id=ada)] == ["person.enrolled"]
    forget(store, ada)
    step(store, "ended", visit, now + 2, ada)  # the recogniser has yet to notice
    assert (shown(store, visit).person, shown(store, visit).snapshot) == (said, True)
    assert {e["person_id"] for e in events(store, camera="door")} == {None, bo}
    assert "forgotten" not in {event["reason"] for event in events(store, camera="door")}
    report = presence.attendance(store, date.fromtimestamp(now))
    assert [row.person for row in report] == ([said] if said else [])


def test_the_preview_counts_what_then_goes(store):
    ada, at = add_person(store, "Ada"), time.time() - 5000
    add_visit(store, ada, at, pictures=PICTURES)
    nearly = step(store, "ended", new_visit_id(), at + 300, nearest_id=ada)
    beside, later = (add_visit(store, at=at + gap, pictures=PICTURES) for gap in (9, 20))
    elsewhere = add_visit(store, at=at, camera="gate", pictures=PICTURES)
    for camera, start, end in (("door", -2000, 1), ("door", 15, 30), ("gate", -3, 5)):
        clips.add(store, camera, at + start, at + end, b"mp4")
    assert forgetting.preview(store, ada, no_search).model_dump() == {
        "visits": 2,
        "pictures": 6,
        "pictures_of_others": 2,
        "clips": 1,
        "damaged_stores": 0,
    }
    forget(store, ada)
    left = [shown(store, visit) for visit in (nearly, beside, later, elsewhere)]
    assert [(visit.reason, visit.snapshot, visit.clip) for visit in left] == [
        ("forgotten", False, False),
        ("stranger", False, False),
        ("stranger", True, True),
        ("stranger", True, True),
    ]
    assert len(list(store.folder.glob("clips/*"))) == 2


def test_nothing_is_kept_while_the_forgotten_stay_in_view(store):
    ada, at = add_person(store, "Ada"), time.time() - 500
    before = add_visit(store, at=at - 100, pictures=PICTURES)
    visit = step(store, "identified", step(store, "started", new_visit_id(), at), at + 1, ada)
    forget(store, ada)
    during = add_visit(store, at=at + 100, pictures=PICTURES)
    clips.add(store, "door", at + 97, at + 105, b"mp4")
    step(store, "ended", visit, at + 200, ada)
    just_after, after = (add_visit(store, at=at + gap, pictures=PICTURES) for gap in (205, 300))
    clips.add(store, "door", at + 202, at + 210, b"mp4")
    clips.add(store, "door", at + 297, at + 305, b"mp4")
    left = [shown(store, one) for one in (before, visit, during, just_after, after)]
    assert [one.snapshot for one in left] == [True, False, False, False, True]
    assert [one.clip for one in left] == [False, False, False, False, True]


def test_a_name_given_just_after_its_owner_is_forgotten_erases_the_visit(store):
    ada, now = add_person(store, "Ada"), time.time()
    visit, beside = step(store, "started", new_visit_id(), now), add_visit(store, pictures=PICTURES)
    forget(store, ada)
    step(store, "identified", visit, now + 1, ada)
    assert (shown(store, visit).reason, shown(store, beside).snapshot) == ("forgotten", False)


def test_a_name_that_a_restore_removed_erases_nothing(store):
    visit = step(store, "ended", new_visit_id(), time.time(), "an id from before the restore")
    assert (shown(store, visit).reason, shown(store, visit).snapshot) == ("uncertain", True)


@pytest.mark.parametrize("by_release", [False, True])
def test_a_backup_taken_mid_visit_costs_nobody_else_anything(store, tmp_path, by_release):
    ada, at = add_person(store, "Ada"), time.time() - 5000
    visit = step(store, "identified", step(store, "started", new_visit_id(), at), at + 1, ada)
    beside = add_visit(store, at=at + 60, pictures=PICTURES)
    if by_release:  # which left the visit open
        store.rows("UPDATE meta SET since = (SELECT max(seq) FROM events)")
    else:
        back_up(store, tmp_path / "backup")
        restore(store.folder, tmp_path / "backup", no_search)
        assert (shown(store, visit).person, bool(shown(store, visit).ended)) == ("Ada", True)
    later = add_visit(store, at=at + 1000, pictures=PICTURES)
    forget(store, ada)
    for ending in visits.endings(store):  # as a daemon does when it starts
        visits.record(store, ending)
    clips.add(store, "door", at + 997, at + 1005, b"mp4")
    assert [(v.snapshot, v.clip) for v in (shown(store, beside), shown(store, later))] == [
        (False, False),
        (True, True),
    ]


def test_an_interrupted_restores_draft_goes_too(store):
    ada = add_person(store, "Ada Zzyzx")
    (draft := store.folder / "restoring-abc").mkdir()
    with closing(sqlite3.connect(draft / "watchd.db")) as copy:
        store.sql.backup(copy)
    forget(store, ada)
    assert not any(b"Zzyzx" in p.read_bytes() for p in store.folder.rglob("*") if p.is_file())


@pytest.mark.parametrize("seed", range(10))
def test_coverage_agrees_with_comparing_every_pair(seed):
    rng = random.Random(seed)

    def span():
        start = rng.randrange(1000)
        return Span(rng.choice("ab"), start, start + rng.choice([0, 3, 150]))

    own, others = [span() for _ in range(8)], [span() for _ in range(200)]
    assert [Coverage(own).overlaps(other) for other in others] == [
        any(
            one.camera == other.camera
            and one.start - MARGIN <= other.end
            and other.start <= one.end + MARGIN
            for one in own
        )
        for other in others
    ]
