"""A daemon whose wall clock is set while it runs."""

import json
import time

import pytest

from tests.rig import footage, until
from tests.rig.clocks import SiteClock
from tests.rig.history import add_visit
from watchd.store import clips

YEAR = 365 * 86400


def counts(site):
    with site.store() as store:
        return [store.value(f"SELECT count(*) FROM {t}") for t in ("events", "pictures", "clips")]


@pytest.mark.parametrize("at_start", [False, True])
def test_a_clock_a_year_fast_deletes_nothing_and_shows_in_status(site, at_start):
    with site.store() as store:
        add_visit(store, pictures={"snapshot": b"jpeg"})
        clips.add(store, "door", time.time() - 5, time.time(), b"mp4")
    clock = SiteClock(site, YEAR if at_start else 0)
    site.start()
    clock.set(YEAR)
    assert "forward by 365 days" in until(lambda: site.status().degraded.get("clock"), 5)
    time.sleep(2.5)  # retention has its turn
    clock.set(0)
    until(lambda: "clock" not in site.status().degraded, 5)
    assert counts(site) == [2, 1, 1]


def test_a_step_back_mid_visit_leaves_nothing_for_forget_to_miss(enrolled, videos):
    site, clock = enrolled, SiteClock(enrolled)
    walker = footage.walker(end=4, widths=(70, 110))
    video = footage.encode(videos / "slow.mp4", footage.frames([walker], 30))
    site.configure(console={}, cameras={"door": {"url": video, "loop": True}}).start()
    site.await_events("visit.identified")
    clock.set(-3600)
    site.await_events("visit.ended")
    until(lambda: counts(site)[2])
    (visit,) = site.api().get("/api/visits").json()
    assert (visit["started"] < visit["ended"], visit["clip"]) == (True, True)
    assert "back by 60 min" in json.loads(site.cli("status", "--json").stdout)["degraded"]["clock"]
    site.cli("forget", "Eileen", "--yes")
    assert counts(site)[1:] == [0, 0]
