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


def with_systemd(site, version):
    """The installer asks `systemctl` for the version."""
    (stub := site.folder / "systemctl").write_text(f"#!/bin/sh\necho 'systemd {version} (x)'\n")
    stub.chmod(0o755)
    site.env["PATH"] = f"{site.folder}:{site.env['PATH']}"


def settings(unit, key):
    return re.findall(rf"(?m)^{key}=(.*)", unit.read_text())


@pytest.mark.parametrize("name", ["watchd.service", "watchd-node.service"])
def test_the_units_wait_for_the_clock_and_the_camera_driver_and_have_a_state_folder(name):
    unit = ROOT / "systemd" / name
    after = set(" ".join(settings(unit, "After")).split())
    assert {"time-sync.target", "modprobe@videodev.service"} <= after
    assert "modprobe@videodev.service" in settings(unit, "Wants")
    (folder,), (environment,) = settings(unit, "StateDirectory"), settings(unit, "Environment")
    assert f"WATCHD_STATE_DIR=/var/lib/{folder}" in environment.split()
    assert settings(unit, "StateDirectoryMode") == ["0700"]


@pytest.mark.parametrize("version", [247, 249, 251])
@pytest.mark.parametrize(("name", "options"), [("watchd", []), ("watchd-node", ["--node"])])
def test_an_installed_unit_loads_credentials_as_its_systemd_can(site, version, name, options):
    with_systemd(site, version)
    etc = site.folder / "root/etc/watchd"
    (etc / "credentials").mkdir(parents=True)
    for file in ("credentials/door", "node.key", "node.env"):
        (etc / file).write_text("hunter2")
    (etc / "watchd.toml").write_text("[cameras.a]\nurl = 'rtsp://cam.example'\ncredential = 'door'")
    site.cli("service", "install", "--root", site.folder / "root", *options)
    unit = etc.parent / f"systemd/system/{name}.service"
    loaded = [line for line in settings(unit, "LoadCredential") if line.startswith("secret")]
    folder = "/etc/watchd/credentials"
    assert loaded == [f"secret:{folder}" if version >= 251 else f"secret_door:{folder}/door"]
    assert "%d" not in unit.read_text()
    assert bool(settings(unit, "PrivateIPC")) == (version >= 248)


@pytest.mark.parametrize(
    ("version", "options", "said"),
    [(245, [], "needs systemd 247 or later"), (252, ["--node"], "a node needs")],
)
def test_install_refuses_with_the_reason_and_writes_nothing(site, version, options, said):
    with_systemd(site, version)
    result = site.cli("service", "install", "--root", site.folder / "root", *options, status=1)
    assert said in result.stderr
    assert not (site.folder / "root").exists()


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
