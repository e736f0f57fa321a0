import os
import signal
import subprocess
import sys
import time
import zipfile

import cv2
import httpx
import pytest

from tests.rig import ROOT
from tests.rig.history import add_person, add_visit
from tests.rig.site import WATCHD


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run", "absent.mp4"], "no such file"),
        (["run", "rtsp://"], "bad URL"),
        (["run", "rtps://me:hunter2@camera.example"], "unknown scheme"),
        (["run"], "no camera"),
        (["run", "--config", "absent.toml"], "can't read the config"),
        (["detect", "absent.jpg"], "no such file"),
        (["enrol", "Ada"], "give NAME and photos"),
        (["forget", "Ada", "--yes"], "nobody is enrolled as 'Ada'"),
        (["events", "--since", "soon"], "can't read the time"),
        (["snapshot", "x", "x.jpg"], "no visit"),
    ],
    ids=str,
)
def test_a_mistake_gets_one_line(site, words, said):
    (line,) = site.cli(*words, status=1).stderr.splitlines()
    assert said in line
    assert "hunter2" not in line


def test_events_are_filtered(site):
    with site.store() as store:
        ada = add_person(store, "Ada")
        add_visit(store, ada, time.time() - 7200)
        add_visit(store, ada, camera="gate")
        add_visit(store)

    def seqs(*options):
        return [event["seq"] for event in site.json("events", *options)]

    assert seqs("--person", "ada", "--type", "visit.ended") == [4, 7]
    assert seqs("--camera", "door", "--since", "1h") == [8, 9]
    assert seqs("--after", 2, "--until", "1h") == [3, 4]


def test_the_console_demo_serves_until_ctrl_c(site):
    command = [*WATCHD, "demo", "--console", "--port", str(site.port)]
    with subprocess.Popen(command, env=site.env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = next(line for line in demo.stdout if "/#/welcome/" in line)
            assert "<title>watchd" in httpx.get(link.strip(), trust_env=False).text
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait() == 0


@pytest.mark.slow
@pytest.mark.timeout(400)
@pytest.mark.program("git")
@pytest.mark.slow
def test_a_wheel_from_the_git_url_runs_the_demo_without_sface(site, tmp_path):
    pip, target = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "installed"
    subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, f"git+{ROOT.as_uri()}"], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = {os.path.basename(name) for name in archive.namelist()}
    assert {"watchd.toml", "watchd.service", "watchd-node.service", "index.html"} <= shipped
    subprocess.run([*pip, "install", "--no-deps", "--target", target, wheel], check=True)
    site.env |= {"PYTHONPATH": str(target), "WATCHD_MODEL_DIR": str(tmp_path / "none")}
    said = site.cli("demo").stdout
    named, stranger = (line for line in said.splitlines() if "visit.ended" in line)
    assert "Eileen Collins" in named
    assert "no name: stranger" in stranger
    assert "rendered" in said
    assert cv2.imread(str(site.folder / "watchd-demo.jpg")).shape[0] == 360
    assert list(target.rglob("*.nbi"))  # the kernels were compiled from the wheel's own files
    assert not site.state.exists()


@pytest.mark.parametrize(("system", "named"), [("darwin", "macOS"), ("win32", "Windows")])
def test_another_system_is_refused_in_one_line(system, named):
    script = (
        f"import sys; sys.platform, sys.modules['fcntl'] = {system!r}, None; import watchd.__main__"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr == f"watchd: {named} isn't supported: watchd runs only on Linux\n"
