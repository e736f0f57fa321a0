"""The shipped systemd units, fitted to this installation and to this machine's systemd."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from watchd import paths
from watchd.errors import WatchdError

__all__ = ["CREDENTIAL_FOLDERS", "systemd_version", "unit_text"]

# The first version of systemd that has each.
_CREDENTIALS, _PRIVATE_IPC, CREDENTIAL_FOLDERS = 247, 248, 251
_HIDDEN = ("home", "root")  # by the units


def systemd_version() -> int | None:
    """None where there is no systemd to ask. Refuses one that is too old."""
    if not shutil.which("systemctl"):
        return None
    said = subprocess.run(["systemctl", "--version"], capture_output=True, text=True, check=False)
    if not (found := re.match(r"systemd (\d+)", said.stdout)):
        return None
    if (version := int(found[1])) < _CREDENTIALS:
        raise WatchdError(
            f"the service needs systemd {_CREDENTIALS} or later for its credentials, and this is"
            f" {version}: upgrade the system, or start `watchd run` some other way"
        )
    return version


def _quoted(path: str | Path) -> str:
    return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", str(path)).replace("%", "%%"))


def _for_this_installation(text: str) -> str:
    """Starts this very interpreter, even from a home folder."""
    text = text.replace("/usr/bin/env watchd", f"{_quoted(sys.executable)} -P -m watchd")
    parts = Path(sys.prefix), Path(sys.base_prefix), Path(paths.__file__).parent
    homes = sorted({p for part in parts for p in (part, part.resolve()) if p.parts[1] in _HIDDEN})
    shown = "".join(f"\nBindReadOnlyPaths={_quoted(path)}" for path in homes)
    return text.replace("ProtectHome=yes", f"ProtectHome=tmpfs{shown}") if homes else text


def _one_by_one(credentials: Path) -> str:
    """Loads each file under the name that a later systemd gives it."""
    lines = ""
    for name in sorted(path.name for path in credentials.glob("*") if path.is_file()):
        if not re.fullmatch(r"[\w.@+-]+", name, re.ASCII):
            raise WatchdError(
                f"rename the credential {name!r}: before systemd {CREDENTIAL_FOLDERS} it may hold"
                " only ASCII letters, digits and . _ @ + -"
            )
        lines += f"LoadCredential=secret_{name}:{paths.SERVICE_CREDENTIALS / name}\n"
    return lines


def unit_text(name: str, version: int | None, credentials: Path) -> str:
    text = _for_this_installation(paths.shipped(f"systemd/{name}.service").read_text())
    if version and version < CREDENTIAL_FOLDERS:
        whole_folder = f"LoadCredential=secret:{paths.SERVICE_CREDENTIALS}\n"
        text = text.replace(whole_folder, _one_by_one(credentials))
    if version and version < _PRIVATE_IPC:
        text = text.replace("PrivateIPC=yes\n", "")
    return text
