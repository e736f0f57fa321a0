"""The feed of a real daemon, as programs read it."""

import asyncio
import json
import re
import subprocess
import sys
import time

import pytest
import zmq

import watchd
from tests.rig import ROOT, free_port, until
from tests.rig.history import add_person, add_visit
from tests.rig.site import WATCHD
from watchd import paths
from watchd.feed.client import fetch_status
from watchd.feed.protocol import local_endpoint


def fill(site, visits, **fields):
    with site.store() as store, store.transaction():
        for _ in range(visits):
            add_visit(store, **fields)


def take(feed, count):
    return [feed.get(20) for _ in range(count)]


def test_replay_then_live_across_a_restart(site):
    fill(site, 2500)
    with site.subscribe() as whole:  # before the daemon is there
        site.start()
        assert [event.seq for event in take(whole, 5000)] == list(range(1, 5001))
        with site.subscribe(None) as fresh:
            assert fresh.get(0.3) is None
            fill(site, 1)
            assert site.stop() == 0
            fill(site, 1)
            site.start()
            for feed in (whole, fresh):
                assert [event.seq for event in take(feed, 4)] == [5001, 5002, 5003, 5004]
                assert feed.get(0.3) is None


def test_the_asyncio_twin(site):
    async def read():
        with watchd.subscribe_async(local_endpoint(site.state), after=1) as feed:
            async for event in feed:
                if event.seq == 2:
                    await asyncio.to_thread(fill, site, 1)
                yield event.seq
                if event.seq == 4:
                    return

    async def collect():
        return [seq async for seq in read()]

    fill(site, 1)
    site.start()
    assert asyncio.run(asyncio.wait_for(collect(), 20)) == [2, 3, 4]


def test_a_slow_subscriber_misses_nothing_and_costs_no_memory(site):
    recogniser = site.start().processes()["recognition"]

    def flood():
        fill(site, 10_000)
        with site.store() as store:
            last = store.value("SELECT max(seq) FROM events")
        until(lambda: site.status().seq == last)
        return recogniser.memory_info().rss

    with site.subscribe() as feed:
        assert feed.get(0.3) is None
        first, _, last = flood(), flood(), flood()
        assert last - first < 8e6
        assert [event.seq for event in take(feed, 60_000)] == list(range(1, 60_001))


def test_expired_events_and_a_new_store_are_announced(site):
    fill(site, 5, at=time.time() - 40 * 86400)
    fill(site, 1)
    site.start()
    until(lambda: site.events()[0].seq == 11)
    with site.subscribe(after=3) as feed:
        told = [(event.type, event.seq) for event in take(feed, 3)]
        assert told == [("feed.expired", 10), ("visit.started", 11), ("visit.ended", 12)]
        assert "have expired" in site.cli("events", "--after", 3).stderr
        site.stop()
        for path in site.state.glob("watchd.db*"):
            path.unlink()
        fill(site, 1)
        site.start()
        told = [(event.type, event.seq) for event in take(feed, 3)]
        assert told == [("feed.reset", 0), ("visit.started", 1), ("visit.ended", 2)]


def test_follow_resumes_without_a_gap(site):
    fill(site, 2)
    site.start()
    command = [*WATCHD, "events", "--follow", "--after", "2", "--json"]
    with subprocess.Popen(command, env=site.env, stdout=subprocess.PIPE) as follower:
        try:
            seen = [follower.stdout.readline() for _ in range(2)]
            site.processes()["recognition"].kill()
            fill(site, 2)
            seen += [follower.stdout.readline() for _ in range(4)]
        finally:
            follower.terminate()
    assert [json.loads(line)["seq"] for line in seen] == [3, 4, 5, 6, 7, 8]


def test_the_plain_pyzmq_subscriber_of_the_docs(site):
    port = free_port()
    site.configure(feed={"endpoint": f"tcp://127.0.0.1:{port}"})
    site.start()
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/feed.md").read_text(), re.S)
    program = next(block for block in blocks if "zmq.SUB" in block).replace("5570", str(port))
    with subprocess.Popen([sys.executable, "-uc", program], stdout=subprocess.PIPE) as reader:
        try:
            with site.store() as store:
                ada = add_person(store, "Ada")
                for _ in range(20):  # PUB drops what is sent before it has connected
                    add_visit(store, ada)
                    time.sleep(0.1)
            assert b"Ada" in reader.stdout.readline()
        finally:
            reader.terminate()


def test_the_client_is_light():
    check = "import sys, watchd; watchd.subscribe; print({'numba', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_malformed_messages_do_no_harm(site):
    before = site.start().processes()
    junk = [[b""], [b"\xff"] * 5, [b"0", b"{}"], [b"[" * 3000], [b'{"type":"replay","after":-1}']]
    for name in ("feed.requests", "capture", "previews"):
        with zmq.Context.instance().socket(zmq.DEALER) as socket:
            socket.linger = 0
            socket.connect(paths.socket_address(site.state, name))
            for frames in [*junk, [b"0", bytes(9 << 20)]]:
                socket.send_multipart(frames)
            time.sleep(0.3)
    fill(site, 1)
    until(lambda: site.status().seq == 2)
    assert site.processes() == before


@pytest.mark.usefixtures("own_network")
def test_beyond_loopback_only_listed_keys_read(site, tmp_path):
    endpoint = "tcp://127.0.0.1:5570"
    site.configure(feed={"endpoint": "tcp://0.0.0.0:5570"})
    assert "watchd keys add" in site.cli("run", "--config", site.config, status=1).stderr
    listed, removed, node = (tmp_path / name for name in ("listed", "removed", "node"))
    site.cli("keys", "add", "listed", listed)
    site.cli("keys", "add", "removed", removed)
    site.cli("keys", "add", "node", node, "--camera", "gate")
    fill(site, 1)
    site.start()
    assert fetch_status(endpoint, timeout=0.5) is None
    assert fetch_status(endpoint, node, timeout=0.5) is None
    with (
        watchd.subscribe(endpoint, 0, key=listed) as welcome,
        watchd.subscribe(endpoint, 0, key=removed) as leaving,
    ):
        assert take(welcome, 2) == take(leaving, 2)
        site.cli("keys", "remove", "removed")
        time.sleep(2)
        fill(site, 1)
        assert [event.seq for event in take(welcome, 2)] == [3, 4]
        assert leaving.get(1) is None
