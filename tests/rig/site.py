"""One installation of watchd, driven as a user drives it."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress

import httpx
import psutil

from watchd.events import Event
from watchd.feed.client import fetch_status, subscribe
from watchd.feed.protocol import local_endpoint
from watchd.store import history
from watchd.store.database import Store

from . import MODELS, free_port, until

WATCHD = (sys.executable, "-m", "watchd")


def toml(table, path=()):
    lines = [f"[{'.'.join(map(json.dumps, path))}]"] if path else []
    tables = {key: value for key, value in table.items() if isinstance(value, dict)}
    for key in [key for key in table if key not in tables]:
        lines.append(f"{key} = {json.dumps(table[key], default=str, ensure_ascii=False)}")
    return "\n".join(lines + [toml(value, (*path, key)) for key, value in tables.items()]) + "\n"


class Site:
    def __init__(self, folder, models=MODELS):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.state = folder, folder / "state"
        self.config, self.log = folder / "config/watchd/watchd.toml", folder / "log"
        self.port, self.process, self.notices = free_port(), None, []
        self.env = {
            **os.environ,
            "WATCHD_STATE_DIR": str(self.state),
            "WATCHD_MODEL_DIR": str(models if models.is_dir() else folder / "models"),
            "XDG_CONFIG_HOME": str(folder / "config"),
            "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}",
            "NO_PROXY": "*",
        }
        self._notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._notify_folder = tempfile.TemporaryDirectory()  # its path must be short
        self._notify.bind(f"{self._notify_folder.name}/notify")
        self._notify.setblocking(False)
        self.configure()

    def configure(self, **tables):
        """The console is off unless `console` is given."""
        console = {"port": self.port, **tables.pop("console", {"enabled": False})}
        self.config.parent.mkdir(parents=True, exist_ok=True)
        self.config.touch(0o600)
        self.config.write_text(toml({**tables, "console": console}), "utf-8")
        return self

    def inject(self, code):
        """Run this first in every process that starts from now on."""
        (folder := self.folder / "inject").mkdir()
        (folder / "sitecustomize.py").write_text(code)
        earlier = self.env.get("PYTHONPATH")
        self.env["PYTHONPATH"] = f"{folder}:{earlier}" if earlier else str(folder)

    def cli(self, *words, status=0, typed=None):
        result = subprocess.run(
            [*WATCHD, *map(str, words)],
            env=self.env,
            cwd=self.folder,
            input=typed,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert status is None or result.returncode == status, result.stdout + result.stderr
        return result

    def json(self, *words):
        return [json.loads(line) for line in self.cli(*words, "--json").stdout.splitlines()]

    def start(self, *words, command="run", wrapper=(), wait=True):
        self.heard()
        self.notices.clear()
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*wrapper, *WATCHD, command, "--config", self.config, *map(str, words)],
                env={**self.env, "NOTIFY_SOCKET": self._notify.getsockname()},
                stdout=log,
                stderr=log,
            )
        if wait:
            until(lambda: "READY=1" in self.heard() or self.process.poll() is not None, 200, 0.01)
            assert self.process.poll() in (None, 0), self.log.read_text()
        return self

    def heard(self):
        """All that the daemon has told systemd."""
        with suppress(BlockingIOError):
            while True:
                self.notices += self._notify.recv(4096).decode().splitlines()
        return self.notices

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            try:
                return self.process.wait(30)
            finally:
                self.process.kill()
        return None

    def reload(self, **tables):
        self.configure(**tables)
        self.process.send_signal(signal.SIGHUP)

    def processes(self):
        """By module, such as `capture`."""
        found = {"supervisor": psutil.Process(self.process.pid)}
        for child in found["supervisor"].children():
            with suppress(psutil.Error, IndexError):
                name = child.cmdline()[3].split(".")[1]
                found[name if name not in found else f"{name}-{child.pid}"] = child
        return found

    def store(self):
        return Store.open(self.state)

    def status(self):
        self.heard()
        return fetch_status(local_endpoint(self.state))

    def subscribe(self, after=0, **options):
        return subscribe(local_endpoint(self.state), after, **options)

    def events(self, kind=None, camera=None, after=0):
        with self.store() as store:
            rows = history.read(store, after, 10**7, history.Filter(camera, type=kind))
        return [Event.model_validate_json(body) for _, _, body in rows]

    def await_events(self, kind, count=1, camera=None, after=0, timeout=40):
        until(lambda: len(self.events(kind, camera, after)) >= count, timeout)
        return self.events(kind, camera, after)

    def api(self, *options, name="tests"):
        token = self.cli("console", "token", name, *options).stdout.strip()
        return httpx.Client(
            base_url=f"http://127.0.0.1:{self.port}",
            headers={"Authorization": f"Bearer {token}"},
            timeout=120,
            trust_env=False,
        )

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.state.rglob("*") if path.is_file())
