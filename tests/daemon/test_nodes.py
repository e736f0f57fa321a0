"""A hub and its nodes."""

import os
import shutil
import time

import pytest

from tests.conftest import need
from tests.rig import footage, free_port, until
from tests.rig.network import Host
from tests.rig.site import Site


def node(hub, running, name, cameras, allowed=None):
    site = running(Site(hub.folder.parent / name))
    options = [word for camera in allowed or cameras for word in ("--camera", camera)]
    hub.cli("keys", "add", name, site.folder / "key", *options)
    site.configure(cameras=cameras)
    return site


@pytest.mark.slow
def test_a_partition_loses_and_doubles_no_visit(enrolled, running, one_visitor):
    need(os.geteuid() == 0 and shutil.which("ip"), "root and iproute2")
    hub, centre, camera = enrolled, running(Host()), {"url": one_visitor, "loop": True}
    hub.configure(hub={"endpoint": "tcp://0.0.0.0:5572"})
    hub.start(wrapper=centre.wrapper)
    for number, name in enumerate(("north", "south")):
        centre.connect(host := running(Host()), name, f"10.9.{number}")
        site = node(hub, running, name, {f"{name}-door": camera})
        words = "--to", f"tcp://10.9.{number}.1:5572", "--key", site.folder / "key"
        site.start(*words, command="capture", wrapper=host.wrapper)
    hub.await_events("visit.identified", camera="south-door")
    assert hub.status().nodes == {"north": True, "south": True}

    centre.ip("link", "set", "south", "down")
    cut = time.time()
    offline = hub.await_events("camera.offline", camera="south-door", timeout=12)[0]
    assert offline.detail == "its node south is silent"
    assert "node south: offline" in hub.cli("status").stdout
    time.sleep(cut + 30 - time.time())
    centre.ip("link", "set", "south", "up")

    hub.await_events("visit.ended", 6, camera="south-door")
    for name in ("north-door", "south-door"):
        visits = hub.events("visit.ended", name)
        assert {visit.person for visit in visits} == {"Eileen"}
        times = [visit.time.timestamp() for visit in visits]
        assert [round((at - times[0]) / 8) for at in times] == list(range(len(times)))
    assert hub.events("camera.offline", "north-door") == []
    assert hub.status().cameras["south-door"].state == "online"


def test_a_node_speaks_only_for_its_cameras(enrolled, running, one_visitor):
    hub, endpoint = enrolled, f"tcp://127.0.0.1:{free_port()}"
    hub.configure(hub={"endpoint": endpoint})
    cameras = dict.fromkeys(("own", "other"), {"url": one_visitor})  # noqa: RUF024
    site = node(hub, running, "north", cameras, allowed=["own"])
    hub.start()
    result = site.cli("capture", "--to", endpoint, "--key", site.folder / "key")
    assert "the hub drops other" in result.stderr
    assert [visit.camera for visit in hub.events("visit.ended")] == ["own"]
    assert hub.events(camera="other") == []


@pytest.mark.parametrize("key", ["reader", "missing"])
def test_a_node_needs_a_nodes_key(site, running, tmp_path, key):
    endpoint, other = f"tcp://127.0.0.1:{free_port()}", running(Site(tmp_path / "node"))
    other.configure(cameras={"door": {"url": footage.COLLINS}})
    site.configure(hub={"endpoint": endpoint})
    site.cli("keys", "add", "reader", tmp_path / "reader")
    site.start()
    other.start("--to", endpoint, "--key", tmp_path / key, command="capture", wait=False)
    said = "can't read the key" if key == "missing" else "check the address, network and key"
    until(lambda: said in other.log.read_text())
    assert site.events() == []
