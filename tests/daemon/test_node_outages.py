"""A node and its hub, when either stops or has the wrong time."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from tests.conftest import need
from tests.rig import footage, free_port, until
from tests.rig.clocks import SiteClock
from tests.rig.servers import Web
from tests.rig.site import Site
from watchd.config import Layout, Zone
from watchd.store import layouts


class Node(Site):
    def __init__(self, hub, video, **tables):
        super().__init__(hub.folder.parent / "node")
        self.endpoint = f"tcp://127.0.0.1:{free_port()}"
        hub.configure(hub={"endpoint": self.endpoint}, **tables)
        hub.cli("keys", "add", "north", self.folder / "key", "--camera", "door", "--camera", "gate")
        self.configure(cameras={"door": {"url": video, "loop": True}})

    def start(self, **options):
        words = "--to", self.endpoint, "--key", self.folder / "key"
        return super().start(*words, command="capture", **options)

    def spooled(self):
        saved = [path.read_bytes() for path in self.state.glob("backlog/0*")]
        return [json.loads(body)["message"]["kind"] for body in saved]


@pytest.fixture(scope="module")
def once(videos):
    """One visit, and then a long wait before the next lap."""
    return footage.encode(videos / "once.mp4", footage.frames([footage.walker(start=1, end=4)], 50))


@pytest.mark.parametrize("error", [-10, 365 * 86400])
def test_a_nodes_wrong_clock_makes_nothing_late(enrolled, running, one_visitor, error):
    posts = []
    hook = running(Web(lambda request: posts.append(json.loads(request.body)) or (200, b"")))
    node = running(Node(enrolled, one_visitor, webhooks={"bell": {"url": hook.url}}))
    SiteClock(node, error)
    enrolled.start(), node.start()
    (named,) = until(lambda: [post for post in posts if post["type"] == "visit.identified"])
    assert not named["late"]
    assert 0 < time.time() - enrolled.events("visit.identified")[0].time.timestamp() < 5


def test_a_node_that_starts_in_an_outage_records_nothing_in_an_ignored_zone(
    enrolled, running, two_visitors
):
    hub, node = enrolled, running(Node(enrolled, two_visitors))
    right = Zone(points=[(0.5, 0), (1, 0), (1, 1), (0.5, 1)], ignore=True)
    with hub.store() as store:
        layouts.save(store, "door", Layout(zones={"street": right}, direction="in"))
    node.start()
    until(lambda: node.spooled().count("departure") >= 2)
    hub.start()
    until(lambda: not node.spooled())
    assert {(v.person, v.direction) for v in hub.events("visit.ended")} == {("Eileen", "in")}
    assert len({event.visit for event in hub.events("visit.started")}) <= 2
    assert "street" in (node.state / "backlog/wishes.json").read_text()


@pytest.mark.slow
def test_a_hub_restart_leaves_a_nodes_visit_whole(site, running, videos):
    walker = footage.walker(end=14, widths=(70, 110))
    video = footage.encode(videos / "long.mp4", footage.frames([walker], 40))
    hub, node = site, running(Node(site, video))
    hub.start(), node.start()
    (started,) = hub.await_events("visit.started")
    assert (hub.stop(), hub.events("visit.ended")) == (0, [])
    hub.cli("enrol", "Eileen", footage.COLLINS)
    (ended,) = hub.start().await_events("visit.ended")
    assert (ended.visit, ended.person) == (started.visit, "Eileen")
    assert (ended.time - started.time).total_seconds() == pytest.approx(13.3, abs=1.5)
    assert len(hub.events("visit.started")) == 1


@pytest.mark.slow
@pytest.mark.parametrize("killed", [False, True])
def test_a_backlog_outlasts_the_node(enrolled, running, once, empty_hall, killed):
    hub, node = enrolled, running(Node(enrolled, once))
    node.configure(cameras={"door": {"url": empty_hall, "loop": True}})
    hub.start(), node.start()
    hub.await_events("camera.online")
    hub.stop(), node.stop()
    node.configure(cameras={"door": {"url": once, "loop": True}}).start()
    began = time.time()
    until(lambda: {"departure", "clip"} <= set(node.spooled()))
    assert [path for path in node.state.rglob("*") if path.stat().st_mode & 0o077] == []
    if killed:
        node.process.kill(), node.process.wait()
    else:
        assert node.stop() == 0
    node.configure(cameras={"door": {"url": empty_hall, "loop": True}}).start()
    (ended,) = hub.start().await_events("visit.ended")
    assert (ended.person, ended.time.timestamp()) == ("Eileen", pytest.approx(began + 4, abs=2))
    until(lambda: list(hub.state.glob("clips/*.mp4")) and not node.spooled())


def test_sighup_reloads_a_node(site, running, empty_hall):
    hub, node = site, running(Node(site, empty_hall))
    hub.start(), node.start()
    hub.await_events("camera.online", camera="door")
    node.reload(cameras={"door": {"ulr": "x"}})
    until(lambda: "reload refused" in node.log.read_text())
    node.reload(cameras=dict.fromkeys(("door", "gate"), {"url": empty_hall, "loop": True}))  # noqa: RUF024
    hub.await_events("camera.online", camera="gate")
    assert len(hub.events(camera="door")) == 1


def test_a_hub_whose_name_has_only_an_ipv6_address(site, running, empty_hall, tmp_path):
    need(os.geteuid() == 0 and shutil.which("unshare"), "root, for a hosts file of its own")
    node, port = running(Node(site, empty_hall)), free_port()
    site.configure(hub={"endpoint": f"tcp://[::1]:{port}"}).start()
    (hosts := Path(tmp_path, "hosts")).write_text("::1 hub.test\n")
    node.endpoint = f"tcp://hub.test:{port}"
    own_hosts = "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', hosts
    node.start(wrapper=own_hosts)
    assert site.await_events("camera.online", timeout=10)


@pytest.mark.slow
def test_no_clip_is_kept_of_a_zone_drawn_while_the_node_was_away(site, running, once, empty_hall):
    hub, node = site, running(Node(site, empty_hall))
    hub.start(), node.start()
    until(lambda: (node.state / "backlog/wishes.json").exists())
    node.stop(), hub.stop()
    everything = Zone(points=[(0, 0), (1, 0), (1, 1), (0, 1)], ignore=True)
    with hub.store() as store:
        layouts.save(store, "door", Layout(zones={"all": everything}))
    node.configure(cameras={"door": {"url": once, "loop": True}}).start()
    until(lambda: "clip" in node.spooled())
    hub.start()
    until(lambda: not node.spooled())
    assert (hub.events("visit"), list(hub.state.glob("clips/*"))) == ([], [])
