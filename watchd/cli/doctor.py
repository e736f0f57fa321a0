"""`watchd doctor`."""

from typing import Annotated

import typer

from .common import ConfigFile, say

__all__ = ["doctor"]


def doctor(
    config_file: ConfigFile = None,
    send: Annotated[
        bool, typer.Option("--send", help="Send the broker and each webhook a test message.")
    ] = False,
) -> None:
    """Check the config, cameras, alerts, models, disk and permissions. Exits 1 on a failure."""
    from watchd.service.doctor import examine

    failed = False
    for finding in examine(config_file, send):
        say(f"{finding.verdict:<5} {finding.subject}: {finding.text}")
        if finding.remedy:
            say(f"      remedy: {finding.remedy}")
        failed |= finding.verdict == "FAIL"
    if failed:
        raise typer.Exit(1)
