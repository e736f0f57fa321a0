"""Against a real Mosquitto."""

import json
import re
import subprocess
import time

import pytest
import trustme

from tests.rig import free_port, until
from tests.rig.history import add_person, add_visit

from .receivers import Listener, mosquitto

pytestmark = pytest.mark.program("mosquitto")


def test_discovery_forgetting_and_the_last_will(enrolled, running, tmp_path, one_visitor):
    site, broker = enrolled, running(mosquitto(tmp_path))
    heard = running(Listener(broker.port))
    cameras = {name: {"url": one_visitor, "loop": True} for name in ("현관/#+", "뒷문/#+")}
    site.configure(cameras=cameras, mqtt={"host": "127.0.0.1", "port": broker.port}).start()
    until(lambda: len([r for r in heard.bodies("/visit") if r["event_type"] == "identified"]) == 2)
    assert heard.latest["watchd/status"] == b"online"
    assert {message.qos for message in heard.messages} == {1}

    configs = {
        t: json.loads(body) for t, body in dict(heard.latest).items() if t.endswith("/config")
    }
    assert len({config["unique_id"] for config in configs.values()}) == 2 * 4 + 1
    for topic, config in configs.items():
        assert re.fullmatch(r"homeassistant/\w+/[\w-]+/[\w-]+/config", topic, re.ASCII)
        assert heard.latest[config.get("state_topic") or config["image_topic"]]
    assert heard.bodies("/person")[-1]["person"] == "Eileen"
    assert heard.bodies("/last_seen")[-1]["time"]

    site.reload(cameras={}, mqtt={"host": "127.0.0.1", "port": broker.port})
    until(lambda: not site.status().cameras)
    site.cli("forget", "Eileen", "--yes")
    until(lambda: heard.bodies("/events")[-1]["type"] == "person.forgotten")
    site.process.kill()
    until(lambda: heard.latest["watchd/status"] == b"offline")
    newcomer = running(Listener(broker.port, "newcomer"))
    time.sleep(0.5)
    assert newcomer.latest == {"watchd/status": b"offline"}


def test_outages_of_either_side_lose_nothing_and_old_arrivals_are_silent(site, running, tmp_path):
    broker = running(mosquitto(tmp_path))
    heard = running(Listener(broker.port))
    site.configure(mqtt={"host": "127.0.0.1", "port": broker.port}).start()
    with site.store() as store:
        add_visit(store, ada := add_person(store, "Ada"), time.time())
        until(lambda: len(heard.bodies("/events")) == 4)
        broker.stop()
        add_visit(store, ada, time.time() - 60)
        assert "events wait" in until(lambda: site.status().degraded.get("mqtt"))
        site.stop()
        add_visit(store, None, time.time() - 60)
    site.start()
    broker.start()
    until(lambda: heard.bodies("/events")[-1]["seq"] == 9)
    events = {event["seq"]: event["late"] for event in heard.bodies("/events")}  # QoS 1 may repeat
    assert list(events.items()) == [(seq, seq > 4) for seq in range(1, 10)]
    assert [ring["event_type"] for ring in heard.bodies("/visit")] == ["arrived", "identified"]


def test_tls_and_credentials(site, running, tmp_path):
    authority, secure, password = trustme.CA(), free_port(), "p@ss#w/rd?%"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "own.pem"
    )
    subprocess.run(
        ["mosquitto_passwd", "-c", "-b", tmp_path / "users", "doors", password], check=True
    )
    lines = (
        f"listener {secure} 127.0.0.1",
        "certfile own.pem",
        "keyfile own.pem",
        "password_file users",
    )
    heard = running(Listener(running(mosquitto(tmp_path, *lines)).port))
    mqtt = {"host": "127.0.0.1", "port": secure, "tls": True, "username": "doors", "password": "no"}
    site.configure(mqtt=mqtt).start("--debug")
    until(lambda: "certificate" in site.status().degraded.get("mqtt", ""))
    site.reload(mqtt=(mqtt := {**mqtt, "ca_file": tmp_path / "ca.pem"}))
    until(lambda: "refused the login" in site.status().degraded.get("mqtt", ""))
    site.reload(mqtt={**mqtt, "password": password})
    until(lambda: heard.latest.get("watchd/status") == b"online")
    assert password not in site.log.read_text()
