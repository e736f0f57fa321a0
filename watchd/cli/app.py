"""The table of commands, and the one place where errors become a line and an exit status."""

import io
import os
import sqlite3
import sys
from typing import Annotated

import typer

from watchd import __version__, logs
from watchd.errors import WatchdError

from . import admin, console, daemon, doctor, feed, gallery, images, store, training
from .common import complain, say

__all__ = ["app", "main"]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    daemon.demo,
    daemon.run,
    daemon.capture,
    gallery.enrol,
    gallery.people,
    gallery.rename,
    gallery.merge,
    gallery.remove_photo,
    store.forget,
    images.detect,
    images.identify,
    feed.events,
    feed.status,
    feed.snapshot,
    console.report,
    admin.init,
    doctor.doctor,
    store.backup,
    store.restore,
    training.train,
):
    app.command()(command)
app.command("enroll", hidden=True)(gallery.enrol)
app.add_typer(console.console, name="console")
app.add_typer(admin.service, name="service")
app.add_typer(admin.keys, name="keys")


def _version(asked: bool) -> None:
    if asked:
        say(f"watchd {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """Watch entrance cameras and say who came through."""


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logs.configure()
    try:
        app(prog_name="watchd")
    except WatchdError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except sqlite3.Error as error:
        from watchd.store.database import explain

        cause = explain(error)
    complain(f"watchd: {logs.scrub(cause)}")
    sys.exit(1)
