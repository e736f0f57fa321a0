"""The table of commands, and the one place where errors become a line and an exit status."""

import sqlite3
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from watchd import __version__, logs, urls
from watchd.errors import WatchdError

from . import admin, console, daemon, doctor, feed, gallery, images, store, training
from .common import complain, say

__all__ = ["app", "dispatch"]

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


def _refusing_urls(callback: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(callback)
    def checked(**arguments: Any) -> Any:
        for given in arguments.values():
            for value in given if isinstance(given, list) else [given]:
                if isinstance(value, Path):
                    urls.check_path(str(value))
        return callback(**arguments)

    return checked


def _check_paths(group: typer.Typer) -> None:
    """Make every command refuse a URL for a path, before it can create a file of that name."""
    for entry in (group.registered_callback, *group.registered_commands):
        if entry and entry.callback:
            entry.callback = _refusing_urls(entry.callback)
    for inner in group.registered_groups:
        assert inner.typer_instance
        _check_paths(inner.typer_instance)


def dispatch() -> None:
    logs.configure()
    _check_paths(app)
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
