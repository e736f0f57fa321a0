"""Brokers with limits, ACLs and an older protocol, and what becomes of `online`."""

import random
import re
import signal
import time

import pytest

from tests.rig import free_port, until
from tests.rig.history import add_person, add_visit
from tests.rig.servers import Relay
from watchd.config import Config
from watchd.feed.bookmarks import drop_unused
from watchd.integrations.retained import parse_ledger

from .receivers import Listener, OldBroker, StrictBroker, mosquitto

needs_mosquitto = pytest.mark.program("mosquitto")
SNAPSHOT = "watchd/camera/door/snapshot"


def start(site, port, **settings):
    """With a camera that is known, though it sends nothing."""
    cameras = {"door": {"url": f"rtsp://127.0.0.1:{free_port()}/door"}}
    site.configure(cameras=cameras, mqtt={"host": "127.0.0.1", "port": port, **settings}).start()


def trouble(site):
    return site.status().degraded.get("mqtt", "")


def visit_events(heard):
    return [event for event in heard.bodies("/events") if event["visit"]]


@needs_mosquitto
@pytest.mark.parametrize(
    ("setting", "old", "said"),
    [
        ("max_packet_size 2000", False, "snapshot left out"),
        ("message_size_limit 2000", False, "snapshot left out"),
        ("retain_available false", False, "can't retain"),
        ("max_qos 0", False, "only QoS 0"),
        ("max_inflight_messages 1\nmax_keepalive 10", False, ""),
        ("", True, ""),
        ("max_packet_size 2000", True, "snapshot left out"),
        ("retain_available false", True, "can't retain"),
    ],
)
def test_no_limit_of_a_broker_blocks_events(site, running, tmp_path, setting, old, said):
    broker = running(mosquitto(tmp_path, setting))
    heard = running(Listener(broker.port))
    front = running(OldBroker(broker.port, *([b""] if setting else []))) if old else broker
    start(site, front.port)
    until(lambda: heard.bodies("/config"))
    with site.store() as store:
        add_visit(store, at=time.time(), pictures={"snapshot": b"small"})
        until(lambda: len(heard.bodies("/visit")) == 2)
        add_visit(store, at=time.time(), pictures={"snapshot": b"large" * 1000})
        until(lambda: len(heard.bodies("/visit")) == 4)
    assert [event["late"] for event in visit_events(heard)] == [False] * 4
    assert heard.latest[SNAPSHOT] == (b"" if "snapshot" in said else b"large" * 1000)
    assert heard.latest["watchd/status"] == b"online"
    until(lambda: said in trouble(site) if said else not trouble(site))
    assert "wait" not in trouble(site)


@needs_mosquitto
def test_events_wait_for_their_own_topic_and_for_no_other(site, running, tmp_path):
    def allow(*topics):
        rules = [*(f"topic write {topic}" for topic in topics), "user reader", "topic read #"]
        (tmp_path / "acl").write_text("\n".join(rules) + "\n")

    allow("watchd/status")
    broker = running(mosquitto(tmp_path, "acl_file acl"))
    heard = running(Listener(broker.port, user="reader"))
    start(site, broker.port)
    with site.store() as store:
        add_visit(store)
    until(lambda: "refuses watchd/events (Not authorized), so events wait" in trouble(site))
    allow("watchd/status", "watchd/events")
    broker._process.send_signal(signal.SIGHUP)
    until(lambda: len(visit_events(heard)) == 2 and "wait" not in trouble(site))
    until(lambda: "discovery" in trouble(site))
    assert heard.payloads("watchd/status") == [b"online"]


@needs_mosquitto
def test_a_broker_that_hangs_up_on_a_denied_topic_still_gets_events(site, running, tmp_path):
    broker = running(mosquitto(tmp_path))
    heard = running(Listener(broker.port))
    start(site, running(StrictBroker(broker.port, b"homeassistant/")).port)
    until(lambda: "discovery left out" in trouble(site))
    with site.store() as store:
        add_visit(store, at=time.time())
    until(lambda: len(heard.bodies("/visit")) == 2)
    assert heard.latest["watchd/status"] == b"online"


@needs_mosquitto
def test_online_is_the_last_word_and_a_birth_brings_everything_again(site, running, tmp_path):
    broker = running(mosquitto(tmp_path))
    heard, relay = running(Listener(broker.port)), running(Relay(broker.port))
    start(site, relay.port, discovery_prefix="ha")
    until(lambda: len(heard.bodies("/config")) == 4 and heard.bodies("/events"))
    heard.publish("homeassistant/status", "online")
    until(lambda: len(heard.bodies("/config")) == 8 and len(heard.bodies("/person")) == 2)

    for outage in (lambda: heard.publish("watchd/status", "offline", retain=True), relay.cut):
        heard.messages.clear()
        outage()
        until(lambda: heard.payloads("watchd/status") == [b"offline", b"online"])
    site.stop()
    site.start()
    log = (tmp_path / f"server-{broker.port}.log").read_text
    ids = until(lambda: (found := re.findall(r" as (watchd\w+)", log()))[2:] and found)
    assert len(set(ids)) == 1


@needs_mosquitto
@pytest.mark.parametrize("damage", [None, b"", b"\xff\0watchd/#"])
def test_a_later_run_clears_the_topics_of_someone_forgotten(site, running, tmp_path, damage):
    broker = running(mosquitto(tmp_path))
    heard = running(Listener(broker.port))
    with site.store() as store:
        ada = add_person(store, "Ada")
        site.configure(mqtt={"host": "127.0.0.1", "port": broker.port}).start()
        until(lambda: heard.bodies("/last_seen"))
        site.stop()
        drop_unused(site.state, Config())
        site.cli("forget", "Ada", "--yes")
    if damage is not None:
        (site.state / "bookmarks/mqtt.topics").write_bytes(damage)
    site.start()
    until(lambda: [body for topic, body in dict(heard.latest).items() if ada in topic] == [b""] * 2)
    until(lambda: ("mqtt.topics was damaged" in trouble(site)) == bool(damage))


def test_a_ledger_gives_only_its_own_topics_however_it_is_cut():
    topics = {"a/b/person/1f/last_seen", "homeassistant/image/a/x_1/config", SNAPSHOT}
    data, rng = "\n".join(sorted(topics)).encode(), random.Random(0)
    assert parse_ledger(data) == (topics, True)
    for _ in range(500):
        found, whole = parse_ledger(data[: rng.randrange(len(data))] + b"\0" + rng.randbytes(8))
        assert found <= topics
        assert not whole
