"""`watchd service install`. Running it again repairs or upgrades, and keeps the config."""

import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from watchd import paths
from watchd.config import load_config
from watchd.errors import WatchdError
from watchd.recognition import sface

__all__ = ["install", "unit_text"]

USER = "watchd"
_UNIT = Path("/etc/systemd/system/watchd.service")
_CACHE = Path("/var/cache/watchd")
_WARM_UP = "import watchd; watchd.Detector().warm_up()"
_HIDDEN = ("home", "root")  # by the unit


def _quoted(path: str | Path) -> str:
    return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", str(path)).replace("%", "%%"))


def unit_text() -> str:
    """The shipped unit, starting this very installation, even from a home folder."""
    text = paths.shipped("systemd/watchd.service").read_text()
    text = text.replace("/usr/bin/env watchd", f"{_quoted(sys.executable)} -P -m watchd")
    parts = Path(sys.prefix), Path(sys.base_prefix), Path(paths.__file__).parent
    homes = sorted({p for part in parts for p in (part, part.resolve()) if p.parts[1] in _HIDDEN})
    shown = "".join(f"\nBindReadOnlyPaths={_quoted(path)}" for path in homes)
    return text.replace("ProtectHome=yes", f"ProtectHome=tmpfs{shown}") if homes else text


def _call(*command: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise WatchdError(f"`{' '.join(command)}` failed: {result.stderr.strip()}")


def _account() -> pwd.struct_passwd:
    if os.geteuid() != 0:
        raise WatchdError("installing the service needs root: run it with sudo")
    if USER not in {entry.pw_name for entry in pwd.getpwall()}:
        home = str(paths.SERVICE_STATE)
        _call(
            "useradd",
            "--system",
            "--user-group",
            "--home-dir",
            home,
            "--shell",
            "/usr/sbin/nologin",
            USER,
        )
    return pwd.getpwnam(USER)


def _users_config() -> Path | None:
    """What `watchd init` wrote for whoever called sudo."""
    caller = os.environ.get("SUDO_USER")
    home = (
        Path(os.path.expanduser(f"~{caller}"), ".config")
        if caller
        else platformdirs.user_config_path()
    )
    path = home / "watchd/watchd.toml"
    return path if path.exists() else None


def _warm_up(account: pwd.struct_passwd) -> None:
    """In a new folder: Numba's cache holds pickles, so root must not read the service's."""
    with tempfile.TemporaryDirectory(dir=_CACHE.parent) as scratch:
        fresh = Path(scratch, "cache")
        fresh.mkdir(0o700)
        _call("env", f"NUMBA_CACHE_DIR={fresh}", sys.executable, "-P", "-c", _WARM_UP)
        for path in (fresh, *fresh.rglob("*")):
            os.chown(path, account.pw_uid, account.pw_gid)
        _CACHE.rename(Path(scratch, "old"))
        fresh.rename(_CACHE)


def install(root: Path, config: Path | None) -> Iterator[str]:
    """Yields each step. Under a `root` other than / it only writes the files."""
    real = root.resolve() == Path("/")
    account = _account() if real else pwd.getpwuid(os.geteuid())
    service, administrator = (account.pw_uid, account.pw_gid), (os.geteuid(), account.pw_gid)

    def place(path: Path, mode: int, owner: tuple[int, int], content: bytes | None = None) -> Path:
        path = root / path.relative_to("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.mkdir(mode, exist_ok=True)
        else:
            paths.write_private(path, content)
        os.chown(path, *owner)
        path.chmod(mode)
        return path

    target = root / paths.SERVICE_CONFIG.relative_to("/")
    if config and target.exists():
        raise WatchdError(f"{target} exists already: edit it, or move it away first")
    source = config or _users_config() or paths.shipped("config/watchd.toml")
    load_config(target if target.exists() else source)
    place(paths.SERVICE_CONFIG.parent, 0o750, administrator)
    place(paths.SERVICE_CREDENTIALS, 0o700, administrator)
    place(
        paths.SERVICE_CONFIG,
        0o640,
        administrator,
        (target if target.exists() else source).read_bytes(),
    )
    yield f"The config is {target}"
    model = paths.model_dir() / sface.FILE_NAME  # looked up before the service's folder takes over
    state = place(paths.SERVICE_STATE, 0o700, service)
    place(_CACHE, 0o700, service)
    if model.is_file():
        place(paths.SERVICE_STATE / "models", 0o700, service)
        place(paths.SERVICE_STATE / "models" / model.name, 0o600, service, model.read_bytes())
    yield f"People and events will be in {state}"
    yield f"The unit is {place(_UNIT, 0o644, (os.geteuid(), os.getegid()), unit_text().encode())}"
    if not real:
        return
    yield "Compiling the detector's kernels..."
    _warm_up(account)
    if not (Path("/run/systemd/system").is_dir() and shutil.which("systemctl")):
        yield "systemd isn't running here. Where it is: systemctl enable --now watchd"
        return
    _call("systemctl", "daemon-reload")
    _call("systemctl", "enable", "watchd")
    _call("systemctl", "restart", "watchd")
    yield "It is running. `sudo watchd init` adds a camera, and `sudo watchd doctor` checks all."
