"""The entry point. It does what can't wait until the commands have been imported."""

import io
import os
import sys

from .redaction import hide_arguments

__all__ = ["main"]


def main() -> None:
    if sys.platform != "linux":
        system = {"darwin": "macOS", "win32": "Windows"}.get(sys.platform, sys.platform)
        sys.exit(f"watchd: {system} isn't supported: watchd runs only on Linux")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    hide_arguments()
    from .commands import dispatch

    dispatch()
