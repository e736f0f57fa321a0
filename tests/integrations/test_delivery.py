"""Refusals, outages, damage and the clock, with real HTTP servers."""

import random
import time
from email.utils import formatdate

import pytest
import trustme

from tests.rig import until
from tests.rig.history import add_person, add_visit
from watchd.feed.bookmarks import Bookmark
from watchd.integrations import delivery, webhook
from watchd.integrations.endpoint import retry_after

from .receivers import Endpoint, Hook, notifications, ntfy


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setattr(delivery, "_TICK", 0.02)
    monkeypatch.setattr(delivery, "_GATHER_PAUSE", 0.2)
    monkeypatch.setattr(webhook.WebhookOutlet, "longest_pause", 0.05)


@pytest.mark.parametrize("status", [400, 500])
def test_an_endpoint_that_refuses_everything_gets_it_all_once_mended(store, running, status):
    endpoint = running(Endpoint(status))
    hook = running(Hook(store, endpoint.url))
    for _ in range(3):
        add_visit(store)
    until(lambda: len(endpoint.refused) > 30)
    assert f"answers {status}, so events wait" in hook.trouble
    hook.stop()
    endpoint.status = 200
    assert not Hook(store, endpoint.url).stop().trouble
    assert endpoint.seqs == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(("status", "bad"), [(400, {2}), (422, set(range(2, 30))), (500, {2})])
def test_events_that_are_never_taken_are_skipped_and_said_to_be(store, running, status, bad):
    endpoint = running(Endpoint(lambda event: status if event["seq"] in bad else 200))
    hook = running(Hook(store, endpoint.url))
    add_visit(store)
    until(lambda: len(endpoint.refused) > 4)
    assert "events wait" in hook.trouble  # nothing yet shows that the fault is the event's
    for _ in range(15):
        add_visit(store)
    until(lambda: 32 in endpoint.seqs)
    assert endpoint.seqs == sorted(set(range(1, 33)) - bad)
    assert f"skipped event {max(bad)}" in hook.stop().trouble
    assert "wait" not in hook.trouble


def test_retry_after_is_honoured_even_at_a_stop(store, running):
    endpoint = running(Endpoint(429, {"Retry-After": "1"}))
    hook = running(Hook(store, endpoint.url))
    add_visit(store)
    until(lambda: len(endpoint.refused) == 2)
    hook.stop()
    first, second = endpoint.refused
    assert second.at - first.at >= 1


def test_retry_after_is_seconds_or_a_date_and_bounded():
    date = {"Date": formatdate(1e9, usegmt=True)}
    assert retry_after({"Retry-After": formatdate(1e9 + 90, usegmt=True), **date}) == 90
    assert retry_after({"Retry-After": formatdate(time.time() + 90)}) == pytest.approx(90, abs=2)
    assert [retry_after({"Retry-After": v}) for v in (" 7", "9" * 400, "-1", "nan")] == [
        7,
        3600,
        0,
        0,
    ]
    rng = random.Random(0)
    words = [
        "Mon,",
        "04",
        "Jan",
        "2027",
        "9" * 30,
        "12:00:00",
        "1:",
        "GMT",
        "+99999",
        "-",
        ",",
        "²",
    ]
    for _ in range(5000):
        value, sent = (" ".join(rng.choices(words, k=rng.randrange(8))) for _ in range(2))
        assert 0 <= retry_after({"Retry-After": value, "Date": sent}) <= 3600


def test_events_that_expire_undelivered_are_reported(store, running):
    endpoint = running(Endpoint(503))
    hook = running(Hook(store, endpoint.url))
    add_visit(store), add_visit(store)
    until(lambda: endpoint.refused)
    store.rows("DELETE FROM events WHERE seq <= 3")
    until(lambda: "events 1 to 3 expired undelivered" in hook.trouble)
    endpoint.status = 200
    until(lambda: endpoint.seqs == [4])
    assert "expired" in hook.stop().trouble


@pytest.mark.program("ntfy")
def test_a_phone_gets_one_summary_of_a_backlog_and_a_single_late_event_itself(
    store, running, tmp_path
):
    server, ada = running(ntfy(tmp_path)), add_person(store, "Ada")
    server.stop()
    hook = running(Hook(store, topic := f"{server.url}/door", format="ntfy", cooldown=60))
    for minutes in range(40, 10, -2):
        add_visit(store, ada, time.time() - 60 * minutes)
        add_visit(store, ada, time.time() - 60 * minutes + 5)  # within the cooldown
    add_visit(store, None, time.time() - 300)
    until(lambda: "can't reach" in hook.trouble)
    server.start()
    until(lambda: not hook.trouble)
    add_visit(store, ada, time.time() - 200)
    add_visit(store, None)
    hook.stop()
    summary, late, live = notifications(topic)
    assert summary["title"] == "16 missed notifications"
    assert "Ada at door (15); A visitor with no name (stranger) at door (1)" in summary["message"]
    assert (late["title"], "late" in late["message"]) == ("Ada", True)
    assert "late" not in live["message"]


def test_a_picture_that_the_server_refuses_is_left_out_and_reported(store, running):
    endpoint = running(Endpoint(lambda picture: 413 if picture else 200))
    hook = running(Hook(store, endpoint.url, format="ntfy"))
    add_visit(store, pictures={"snapshot": b"1"})
    assert "picture, so it was left out" in hook.stop().trouble
    assert len(endpoint.taken) == 1


@pytest.mark.parametrize("step", [-3600, 86400 * 365])
def test_a_step_of_the_clock_changes_neither_lateness_nor_cooldowns(
    store, running, monkeypatch, step
):
    endpoint, wall = running(Endpoint(503)), time.time
    hook = running(Hook(store, endpoint.url, types=["visit.started"], cooldown=60))
    add_visit(store, at=time.time())
    until(lambda: endpoint.refused)
    monkeypatch.setattr(time, "time", lambda: wall() + step)
    endpoint.status = 200
    until(lambda: endpoint.taken)
    hook.stop()
    monkeypatch.setattr(time, "time", wall)
    add_visit(store, at=time.time())
    Hook(store, endpoint.url, types=["visit.started"], cooldown=60).stop()
    assert [event["late"] for event in endpoint.events] == [False]


@pytest.mark.parametrize("damage", [b"", b'{"store": "ab', b"\0" * 64])
def test_a_damaged_bookmark_loses_and_repeats_nothing(store, running, damage):
    endpoint = running(Endpoint())
    hook = Hook(store, endpoint.url)
    add_visit(store)
    hook.stop()
    add_visit(store)
    Bookmark.path(store.folder, "webhook hook").write_bytes(damage)
    assert "was damaged" in Hook(store, endpoint.url).stop().trouble
    assert endpoint.seqs == [1, 2, 3, 4]

    add_visit(store)
    for path in (store.folder / "bookmarks").iterdir():
        path.write_bytes(damage)
    assert "events up to 6 may have been missed" in Hook(store, endpoint.url).stop().trouble
    assert endpoint.seqs == [1, 2, 3, 4]


def test_an_error_of_the_store_or_a_bug_is_reported_and_retried(store, running, monkeypatch):
    endpoint = running(Endpoint())
    hook = running(Hook(store, endpoint.url))
    store.rows("ALTER TABLE ancestors RENAME TO away")
    until(lambda: "the store can't be used" in hook.trouble)
    with monkeypatch.context() as patch:
        patch.setattr(webhook.WebhookOutlet, "send", lambda *_: {}["hunter2"])
        store.rows("ALTER TABLE away RENAME TO ancestors")
        add_visit(store)
        until(lambda: "unexpected KeyError" in hook.trouble)
        assert "hunter2" not in hook.trouble
    until(lambda: endpoint.seqs == [1, 2] and not hook.trouble)


def test_each_outlet_fails_alone_and_recovers(site, running, tmp_path):
    names = ("good", "junk", "missing", "unreadable", "cut")
    endpoints = {name: running(Endpoint()) for name in names}
    hooks = {name: {"url": endpoint.url} for name, endpoint in endpoints.items()}
    for name in ("junk", "missing"):
        hooks[name]["ca_file"] = tmp_path / name
    (tmp_path / "junk").write_text("junk")
    with site.store() as store:
        (blocked := Bookmark.path(site.state, "webhook unreadable")).mkdir(parents=True)
        Bookmark.path(site.state, "webhook cut").write_text("{")
        site.configure(console={}, webhooks=hooks).start()
        add_visit(store)
    until(lambda: endpoints["good"].seqs == endpoints["cut"].seqs == [1, 2])
    until(lambda: {f"webhook {name}" for name in names[1:]} <= site.status().degraded.keys())
    assert "holds no certificate" in site.status().degraded["webhook junk"]
    Bookmark.path(site.state, "webhook cut").write_text("")
    assert 'feed_lag_events{outlet="webhook junk"} 2' in site.api().get("/metrics").text

    blocked.rmdir()
    for name in ("junk", "missing"):
        trustme.CA().cert_pem.write_to_path(tmp_path / name)
    until(lambda: all(endpoint.seqs == [1, 2] for endpoint in endpoints.values()))
    until(lambda: {k for k in site.status().degraded if k.startswith("webhook")} == {"webhook cut"})
