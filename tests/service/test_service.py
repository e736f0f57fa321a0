"""Setting up: init, doctor, install and the units."""

import os
import re
import subprocess

import pytest

from tests.conftest import need
from tests.rig import ROOT, footage, free_port
from tests.rig.servers import MediaMtx
from watchd.config import load_config


@pytest.mark.program("mediamtx")
def test_init_tries_the_camera_and_doctor_measures_its_faces(site, tmp_path, running):
    server = running(MediaMtx(tmp_path, ("viewer", "p@ss#word")))
    far = footage.walker(start=0, end=2, widths=(44, 48))
    server.publish("door", footage.encode(tmp_path / "far.mp4", footage.frames([far], 2)))
    site.config.unlink()
    said = site.cli("init", typed=f'{server.url("door")}\nviewer\np@ss#word\nL\'entrée "A"\n')
    assert "It works: 640x360" in said.stdout
    assert load_config(site.config).cameras['L\'entrée "A"'].password == "p@ss#word"
    assert site.config.stat().st_mode & 0o077 == 0
    assert "faces are too small, about 4" in site.cli("doctor", status=None).stdout


def test_each_failure_of_doctor_has_a_remedy(site):
    camera = {"url": f"rtsp://127.0.0.1:{free_port()}/door", "password": "hunter2"}
    site.configure(cameras={"door": camera}).config.chmod(0o644)
    site.env["WATCHD_MODEL_DIR"] = str(site.folder / "none")
    report = site.cli("doctor", status=1).stdout
    assert re.findall(r"FAIL +(.*?):.*\n +remedy: \w", report) == [
        "permissions",
        "models",
        "camera door",
    ]


@pytest.mark.program("systemd-analyze")
@pytest.mark.parametrize("name", ["watchd.service", "watchd-node.service"])
def test_the_units_verify_and_are_confined(name):
    unit = ROOT / "systemd" / name
    for check in (
        ["verify", "--recursive-errors=no"],
        ["security", "--offline=true", "--threshold=20"],
    ):
        result = subprocess.run(["systemd-analyze", *check, unit], capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout


def test_install_writes_the_files_and_keeps_an_edited_config(site, tmp_path):
    root = tmp_path / "root"
    site.cli("service", "install", "--root", root)
    config = root / "etc/watchd/watchd.toml"
    config.write_text("workers = 2\n")
    site.cli("service", "install", "--root", root)
    assert (config.read_text(), config.stat().st_mode & 0o777) == ("workers = 2\n", 0o640)
    assert "-m watchd run" in (root / "etc/systemd/system/watchd.service").read_text()


def test_root_leaves_only_files_that_the_service_owns(site, tmp_path):
    need(os.geteuid() == 0, "root")
    site.state.mkdir(0o700)
    os.chown(site.state, 4242, 4242)
    site.cli("enrol", "Eileen", footage.COLLINS)
    site.cli("backup", tmp_path / "backup")
    site.cli("forget", "Eileen", "--yes")
    site.cli("restore", tmp_path / "backup", "--yes")
    site.cli("keys", "add", "reader", tmp_path / "key")
    site.cli("console", "token", "reader")
    assert {path.stat().st_uid for path in site.state.rglob("*")} == {4242}


def test_a_password_from_a_credential(site, tmp_path, monkeypatch):
    (tmp_path / "secret_door").write_text("hunter2\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    site.configure(cameras={"door": {"url": "rtsp://camera.example/1", "credential": "door"}})
    assert load_config(site.config).cameras["door"].password == "hunter2"
