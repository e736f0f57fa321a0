"""Enrols one portrait, renders a clip and puts it through the daemon."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from watchd import drawing, paths
from watchd.capture.source import read_file
from watchd.child import Orders
from watchd.config import Camera, Config, Console
from watchd.console.accounts import Accounts
from watchd.enrolment.enroller import Enroller
from watchd.enrolment.sources import enrol_person
from watchd.errors import WatchdError
from watchd.events import Event
from watchd.export import describe
from watchd.health import Status
from watchd.store.database import Store
from watchd.supervisor import Supervisor

from . import scene

__all__ = ["run_console_demo", "run_demo"]

_NAME, _CAMERA = "Eileen Collins", "demo-door"


def _annotate(clip: Path, visits: list[Event]) -> np.ndarray:
    """Each visit's best frame, side by side."""
    panels = []
    for visit in visits:
        assert visit.box and visit.position is not None
        image = next(
            frame for frame in read_file(clip) if frame.position > visit.position - 0.01
        ).whole()
        colour = drawing.GREEN if visit.person else drawing.AMBER
        drawing.mark(image, visit.box, visit.person or str(visit.reason), colour)
        panels.append(image)
    return np.hstack(panels)


@contextmanager
def _stage(say: Callable[[str], None], seconds: float) -> Iterator[tuple[Orders, Path, str]]:
    """A temporary state folder with one person enrolled, the clip, and the describer's name."""
    say("This clip is rendered, not filmed: two public-domain portraits approach a doorway.")
    say(f"{_NAME} (photo: NASA) is enrolled. Grace Hopper (photo: US Navy) is not.\n")
    with tempfile.TemporaryDirectory(prefix="watchd-demo-") as folder:
        state, clip = Path(folder), Path(folder, "doorway.mp4")
        config = Config(cameras={_CAMERA: Camera(url=str(clip))}, console=Console(enabled=False))
        with Store.open(state) as store:
            enroller = Enroller(store, config.recognition, fetch=False)
            enrol_person(enroller, _NAME, [str(scene.ENROLLED)], {})
        drawing.write_video(clip, scene.two_visitors(seconds), scene.RATE)
        logging.getLogger("watchd").setLevel(logging.ERROR)
        orders = Orders(config=config, state=state, fetch=False, log_level=logging.ERROR)
        yield orders, clip, enroller.choice.describer.name


def run_demo(picture: Path, say: Callable[[str], None]) -> None:
    visits: list[Event] = []

    def on_event(event: Event) -> None:
        say(describe(event))
        if event.type == "visit.ended":
            visits.append(event)

    with _stage(say, 6) as (orders, clip, describer):
        if not Supervisor(orders, on_event=on_event).run() or not visits:
            raise WatchdError("the demo stopped before any visit had ended")
        drawing.save_picture(picture, _annotate(clip, visits))
    named = sum(visit.person is not None for visit in visits)
    say(f"\n{len(visits)} visits, {named} named, with the {describer} describer.")
    say(f"The annotated picture is {picture.absolute()}")
    say("\nNow with your own camera:\n")
    say('  watchd enrol "Your Name" photo.jpg')
    say("  watchd run rtsp://USER:PASSWORD@CAMERA/stream")


def run_console_demo(port: int, say: Callable[[str], None]) -> None:
    """Until Ctrl-C."""
    with _stage(say, 12) as (orders, clip, _):
        camera, console = Camera(url=str(clip), loop=True, direction="in"), Console(port=port)
        orders.config = Config(cameras={_CAMERA: camera}, console=console)
        links = [f"{console.address}/#/welcome/{Accounts(orders.state).invite('admin', None)}"]

        def on_status(status: Status) -> None:
            if "console" in status.degraded:
                raise WatchdError(f"port {port} is taken: choose another with --port")
            if links and (orders.state / paths.CONSOLE_ADDRESS).exists():
                say(f"Open this link and choose a password. Ctrl-C ends the demo.\n{links.pop()}\n")

        Supervisor(orders, on_event=lambda event: say(describe(event)), on_status=on_status).run()
