"""`watchd run` and `watchd demo`."""

import logging
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchd import logs, paths
from watchd.errors import WatchdError

from .common import ConfigFile, Json, complain, say

if TYPE_CHECKING:
    from watchd.health import Status

__all__ = ["capture", "demo", "run"]


Sources = Annotated[
    list[str] | None,
    typer.Argument(metavar="[SOURCE]...", help="A file, URL, device or device number."),
]


def demo(
    picture: Annotated[Path, typer.Option(help="Where to save the annotated picture.")] = Path(
        "watchd-demo.jpg"
    ),
    console: Annotated[
        bool, typer.Option("--console", help="Loop the clip and serve the web console.")
    ] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The console's port.")] = 8570,
) -> None:
    """Run the real daemon on a rendered clip. Needs no camera, config or network."""
    from watchd.demo.show import run_console_demo, run_demo

    if console:
        run_console_demo(port, say)
        return
    if not os.access(picture.absolute().parent, os.W_OK):
        picture = Path(tempfile.mkdtemp(prefix="watchd-"), picture.name)
    run_demo(picture.with_suffix(".png" if picture.suffix == ".png" else ".jpg"), say)


class _FileProgress:
    def __init__(self) -> None:
        self._due = time.monotonic() + 5

    def __call__(self, status: "Status") -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + 5
            for name, camera in status.cameras.items():
                if camera.progress is not None and camera.state != "finished":
                    complain(f"{name}: {camera.progress:.0%} read")


def run(
    sources: Sources = None,
    config_file: ConfigFile = None,
    json: Json = False,
    debug: Annotated[bool, typer.Option("--debug", help="Log more.")] = False,
) -> None:
    """Run the daemon, on the config's cameras or on these sources.

    Files given here are a trial: events are printed, and nothing is stored or delivered.
    """
    from watchd.child import Orders
    from watchd.config import Config, cameras_from, load_config
    from watchd.events import Event
    from watchd.export import describe
    from watchd.store.database import FILE_NAME
    from watchd.supervisor import Supervisor

    level = logging.DEBUG if debug else logging.INFO
    logs.configure(level)
    given = cameras_from(sources or [])
    kinds = {camera.kind == "file" for camera in given.values()}
    if len(kinds) > 1:
        raise WatchdError("files are a trial and store nothing, so run them apart from cameras")

    def load() -> Config:
        config = load_config(config_file)
        return config.with_cameras(given) if given else config

    def on_event(event: Event) -> None:
        if json:
            print(event.model_dump_json(), flush=True)
        else:
            say(describe(event))

    config, state, trial = load(), paths.state_dir(), kinds == {True}
    if not (config.cameras or config.hub or config_file):
        raise WatchdError(
            "no camera: give a source, as in `watchd run rtsp://...`, or run `watchd init`"
        )
    with ExitStack() as stack:
        orders = Orders(config=config, state=state, log_level=level)
        if trial:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="watchd-trial-")))
            enrolled = state.is_dir() and (paths.make_private_folder(state) / FILE_NAME).exists()
            config = config.for_trial()
            orders = Orders(
                config=config, state=scratch, gallery=state if enrolled else None, log_level=level
            )
        # Under a service, names would outlive `forget` in the journal.
        printing = json or trial or sys.stdout.isatty()
        supervisor = Supervisor(
            orders, None if trial else load, on_event if printing else None, _FileProgress()
        )
        if not supervisor.run():
            raise typer.Exit(1)


def capture(
    to: Annotated[str, typer.Option(help="The hub's endpoint, such as tcp://hub:5572.")],
    key: Annotated[Path, typer.Option(help="A key from `watchd keys add --camera` on the hub.")],
    config_file: ConfigFile = None,
) -> None:
    """Watch the config's cameras, and send their faces to a hub on another machine."""
    from watchd.capture.node import run_node
    from watchd.config import load_config

    run_node(lambda: load_config(config_file), to, key)
