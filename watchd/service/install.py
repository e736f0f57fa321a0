"""`watchd service install`. Running it again repairs or upgrades, and keeps the config."""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import platformdirs

from watchd import paths
from watchd.config import load_config
from watchd.errors import WatchdError
from watchd.recognition import sface

from .units import CREDENTIAL_FOLDERS, systemd_version, unit_text

__all__ = ["install", "install_node"]

USER = "watchd"
_UNITS = Path("/etc/systemd/system")
_CACHE = Path("/var/cache/watchd")
_WARM_UP = "import watchd; watchd.Detector().warm_up()"
_NODE_FILES = {
    paths.SERVICE_CONFIG.name: "its cameras",
    "node.key": "the key from `watchd keys add --camera` on the hub",
    "node.env": "a line such as HUB=tcp://hub.example:5572",
}


def _call(*command: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise WatchdError(f"`{' '.join(command)}` failed: {result.stderr.strip()}")


def _account() -> pwd.struct_passwd:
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


def _under(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _is_real(root: Path) -> bool:
    """Under a `root` other than /, only the files are written."""
    real = root.resolve() == Path("/")
    if real and os.geteuid() != 0:
        raise WatchdError("installing the service needs root: run it with sudo")
    return real


def _place(
    root: Path, path: Path, mode: int, owner: tuple[int, int], content: bytes | None = None
) -> Path:
    """A file, or without `content` a folder."""
    path = _under(root, path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        path.mkdir(mode, exist_ok=True)
    else:
        paths.write_private(path, content)
    os.chown(path, *owner)
    path.chmod(mode)
    return path


def _write_unit(root: Path, name: str, version: int | None) -> Iterator[str]:
    text = unit_text(name, version, _under(root, paths.SERVICE_CREDENTIALS))
    owner = os.geteuid(), os.getegid()
    yield f"The unit is {_place(root, _UNITS / f'{name}.service', 0o644, owner, text.encode())}"
    if version and version < CREDENTIAL_FOLDERS:
        yield f"On systemd {version}, run this again after adding or removing a credential."


def _start(name: str, advice: str) -> str:
    if not (Path("/run/systemd/system").is_dir() and shutil.which("systemctl")):
        return f"systemd isn't running here. Where it is: systemctl enable --now {name}"
    _call("systemctl", "daemon-reload")
    _call("systemctl", "enable", name)
    _call("systemctl", "restart", name)
    return f"It is running. {advice}"


def install(root: Path, config: Path | None) -> Iterator[str]:
    """Yields each step."""
    version, real = systemd_version(), _is_real(root)
    account = _account() if real else pwd.getpwuid(os.geteuid())
    service, administrator = (account.pw_uid, account.pw_gid), (os.geteuid(), account.pw_gid)
    place, target = partial(_place, root), _under(root, paths.SERVICE_CONFIG)
    if config and target.exists():
        raise WatchdError(f"{target} exists already: edit it, or move it away first")
    source = config or _users_config() or paths.shipped("config/watchd.toml")
    source = target if target.exists() else source
    load_config(source, _under(root, paths.SERVICE_CREDENTIALS))
    place(paths.SERVICE_CONFIG.parent, 0o750, administrator)
    place(paths.SERVICE_CREDENTIALS, 0o700, administrator)
    place(paths.SERVICE_CONFIG, 0o640, administrator, source.read_bytes())
    yield f"The config is {target}"
    model = paths.model_dir() / sface.FILE_NAME  # looked up before the service's folder takes over
    state = place(paths.SERVICE_STATE, 0o700, service)
    place(_CACHE, 0o700, service)
    if model.is_file():
        place(paths.SERVICE_STATE / "models", 0o700, service)
        place(paths.SERVICE_STATE / "models" / model.name, 0o600, service, model.read_bytes())
    yield f"People and events will be in {state}"
    yield from _write_unit(root, "watchd", version)
    if real:
        yield "Compiling the detector's kernels..."
        _warm_up(account)
        yield _start(
            "watchd", "`sudo watchd init` adds a camera, and `sudo watchd doctor` checks all."
        )


def install_node(root: Path) -> Iterator[str]:
    """A node has no user of its own: systemd makes one, and hands it the files."""
    version, real = systemd_version(), _is_real(root)
    config = _under(root, paths.SERVICE_CONFIG)
    for name, holds in _NODE_FILES.items():
        if not config.with_name(name).is_file():
            raise WatchdError(f"a node needs {config.with_name(name)}, with {holds}")
    load_config(config, _under(root, paths.SERVICE_CREDENTIALS))
    _place(root, paths.SERVICE_CREDENTIALS, 0o700, (os.geteuid(), os.getegid()))
    yield from _write_unit(root, "watchd-node", version)
    if real:
        yield "Starting it. The first start compiles the detector's kernels..."
        yield _start("watchd-node", "`systemctl status watchd-node` says whether the hub answers.")
