"""Where the config, the store, the models and the sockets are."""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from .errors import WatchdError

__all__ = [
    "CONSOLE_ADDRESS",
    "SERVICE_CONFIG",
    "SERVICE_CREDENTIALS",
    "SERVICE_STATE",
    "config_file",
    "credential",
    "locked",
    "make_private_folder",
    "match_owner",
    "model_dir",
    "shipped",
    "socket_address",
    "state_dir",
    "write_private",
]

SERVICE_CONFIG = Path("/etc/watchd/watchd.toml")
SERVICE_CREDENTIALS = Path("/etc/watchd/credentials")
SERVICE_STATE = Path("/var/lib/watchd")
CONSOLE_ADDRESS = "console.url"  # in the state folder, written by the console
_LONGEST_SOCKET_FOLDER = 80  # bytes; the kernel allows 107 with the socket's name


def state_dir() -> Path:
    """`WATCHD_STATE_DIR`, else the service's folder if one is installed, else the user's."""
    if chosen := os.environ.get("WATCHD_STATE_DIR"):
        return Path(chosen).expanduser().absolute()
    return SERVICE_STATE if SERVICE_STATE.is_dir() else platformdirs.user_state_path("watchd")


def model_dir() -> Path:
    if chosen := os.environ.get("WATCHD_MODEL_DIR"):
        return Path(chosen).expanduser().absolute()
    if state_dir() == SERVICE_STATE:
        return SERVICE_STATE / "models"
    return platformdirs.user_cache_path("watchd") / "models"


def config_file() -> Path:
    """The config that goes with the state folder. It need not exist."""
    if state_dir() == SERVICE_STATE:
        return SERVICE_CONFIG
    return platformdirs.user_config_path("watchd") / "watchd.toml"


def credential(name: str, source: Path | None = None) -> Path:
    """A systemd credential; outside the service, the file that the unit would load it from."""
    folder = Path(os.environ.get("CREDENTIALS_DIRECTORY") or source or SERVICE_CREDENTIALS)
    from_folder = folder / f"secret_{name}"  # as systemd names the files of a loaded folder
    return from_folder if os.path.exists(from_folder) else folder / name


def shipped(name: str) -> Path:
    """A file of `config/` or `systemd/`, in a wheel or in a checkout."""
    package = Path(__file__).parent
    return (package / "shipped" if (package / "shipped").is_dir() else package.parent) / name


def match_owner(path: Path) -> None:
    """What root creates goes to the folder's owner, so that the service can still open it."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def make_private_folder(path: Path) -> Path:
    if not path.is_dir():
        path.mkdir(0o700, parents=True, exist_ok=True)
        match_owner(path)
    if not os.access(path, os.R_OK | os.W_OK | os.X_OK):
        raise WatchdError(f"no permission to use {path}: run this with sudo or as its owner")
    return path


def socket_address(state: Path, name: str) -> str:
    """A socket in the state folder, or in a short private stand-in if its path is too long."""
    folder = state.resolve()
    if len(bytes(folder)) > _LONGEST_SOCKET_FOLDER:
        folder = Path("/tmp", f"watchd-{hashlib.sha256(bytes(folder)).hexdigest()[:20]}")
        found = make_private_folder(folder).lstat()
        if found.st_mode & 0o077 or os.geteuid() not in (0, found.st_uid):
            raise WatchdError(f"the socket folder {folder} is open to other users: remove it")
    return f"ipc://{folder / name}"


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold a file or folder against other processes. Raises BlockingIOError if not waiting."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def write_private(path: Path, data: bytes) -> None:
    """Replace a file in one step, closed to other users."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        match_owner(Path(draft))
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
