import os
import shutil

import pytest

from watchd.demo import scene
from watchd.store.database import Store

from .rig import SHARED, footage, network
from .rig.servers import MediaMtx
from .rig.site import Site


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared"):
        need(SHARED.is_dir(), "the data and models in ../shared")
    for marker in item.iter_markers("program"):
        need(shutil.which(marker.args[0]), marker.args[0])


@pytest.fixture
def running():
    """Keeps something that has a `stop` until the test ends."""
    started = []

    def keep(thing):
        started.append(thing)
        return thing

    yield keep
    for thing in reversed(started):
        thing.stop()


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "site")
    yield site
    site.stop()
    log = site.log.read_text() if site.log.exists() else ""
    print(log)
    assert "Traceback" not in log


@pytest.fixture
def enrolled(site):
    site.cli("enrol", "Eileen", footage.COLLINS)
    return site


@pytest.fixture
def store(tmp_path):
    with Store.open(tmp_path / "store") as store:
        yield store


@pytest.fixture
def rtsp(tmp_path, running):
    need(shutil.which("mediamtx"), "mediamtx")
    return running(MediaMtx(tmp_path))


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    return tmp_path_factory.mktemp("videos")


@pytest.fixture(scope="session")
def two_visitors(videos):
    """Nine seconds: Collins, Hopper, and an empty hall."""
    return footage.encode(videos / "two.mp4", (image for _, image in scene.two_visitors(9)))


@pytest.fixture(scope="session")
def one_visitor(videos):
    return footage.encode(videos / "one.mp4", footage.frames([footage.walker()], 8))


@pytest.fixture(scope="session")
def empty_hall(videos):
    return footage.encode(videos / "empty.mp4", footage.frames([], 2))


@pytest.fixture
def own_network():
    """Moves the test, and all that it starts, into a network namespace with only loopback."""
    need(os.geteuid() == 0 and shutil.which("ip"), "root and iproute2")
    with network.entered():
        yield
