"""`watchd events`, `status` and `snapshot`."""

import re
import sys
import time
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchd import paths
from watchd.errors import Missing, WatchdError

from .common import Csv, Json, complain, say

if TYPE_CHECKING:
    from watchd.store.database import Store

__all__ = ["events", "snapshot", "status"]

_RECENT = 10
_NOT_RUNNING = 3  # as systemctl has it


def _moment(text: str | None) -> float | None:
    if text is None:
        return None
    if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text.strip()):
        return time.time() - float(ago[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[ago[2]]
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except ValueError:
        raise WatchdError(
            f"can't read the time {text!r}: write 2027-01-04, 2027-01-04T09:00 or 2h"
        ) from None


def _check_filters(store: "Store", camera: str | None, person: str | None) -> None:
    """Say so if a filter can match nothing, or means someone by a name that was theirs once."""
    from watchd.store import history, people

    if camera and not history.read(store, 0, 1, history.Filter(camera)):
        complain(f"no event is from a camera named {camera!r}")
    if person is None:
        return
    try:
        person_id = people.resolve(store, person) or people.require(store, person)
    except Missing as error:
        complain(str(error))
        return
    if person_id not in (person, people.find(store, person)):
        complain(f"{person} is now {people.name_of(store, person_id)}")


def events(
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Show the last few, then new ones as they come.")
    ] = False,
    after: Annotated[
        int | None, typer.Option(min=0, max=2**62, help="Start after this seq; 0 is the oldest.")
    ] = None,
    camera: Annotated[str | None, typer.Option(help="Only this camera.")] = None,
    person: Annotated[str | None, typer.Option(help="Only this person.")] = None,
    kind: Annotated[
        str | None, typer.Option("--type", help="Such as visit.ended, or just visit.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(help="A local or ISO time, or an age such as 2h.")
    ] = None,
    until: Annotated[str | None, typer.Option(help="Likewise.")] = None,
    json: Json = False,
    csv: Csv = False,
) -> None:
    """Print stored events, and follow new ones."""
    from watchd import export
    from watchd.events import TYPE_FILTERS, Event
    from watchd.feed.protocol import PAGE
    from watchd.store import history, people
    from watchd.store.database import Store
    from watchd.text import clean_name

    if kind is not None and kind not in TYPE_FILTERS:
        raise WatchdError(f"no event has the type {kind!r}; they are {', '.join(TYPE_FILTERS)}")
    camera, times = camera and clean_name(camera), (_moment(since), _moment(until))

    def show(body: bytes) -> None:
        if json:
            sys.stdout.buffer.write(body + b"\n")
        elif csv:
            sys.stdout.write(export.csv_lines([export.event_cells(body)]))
        else:
            print(export.describe(Event.model_validate_json(body)))

    def catch_up(place: int) -> int:
        with store.transaction(write=False):
            last = history.extent(store).last
        person_id = person and (people.resolve(store, person) or "")  # they may be enrolled later
        only = history.Filter(camera, person_id, kind, *times)
        while rows := history.read(store, place, PAGE, only):
            for _, _, body in rows:
                show(body)
            place = rows[-1][0]
        sys.stdout.flush()
        return max(place, last)

    with Store.open() as store:
        extent = history.extent(store)
        _check_filters(store, camera, person)
        if csv and not json:
            sys.stdout.write(export.csv_lines([export.EVENT_COLUMNS]))
        place = after or 0
        if after is None and follow and since is None:
            place = max(0, extent.last - _RECENT)
        elif place > extent.last:
            complain(f"this store ends at event {extent.last}: it is new, or was restored")
            place = extent.since
        elif 0 < place < extent.expired:
            complain(f"events {place + 1} to {extent.expired} have expired")
        place = catch_up(place)
        if not follow:
            return
        from watchd.feed.client import subscribe

        for event in subscribe(after=place, store=extent.store):
            if event.type.startswith("feed."):
                complain(str(event.detail))
                place = event.seq
            elif event.seq > place:
                place = catch_up(place)


def status(json: Json = False) -> None:
    """Show the daemon's cameras and whatever is degraded.

    Exits 3 if it isn't running, and 1 if it runs but can't do its job.
    """
    from watchd.feed.client import local_status
    from watchd.health import Status
    from watchd.lock import is_running

    state = paths.state_dir()
    running = state.is_dir() and is_running(paths.make_private_folder(state))
    report = local_status(state) if running else Status(running=False)
    if report is None:
        raise WatchdError("watchd is running but doesn't answer: it may still be starting")
    if json:
        print(report.model_dump_json())
    elif not running:
        say(f"watchd is not running on {state}")
    else:
        say(f"watchd is running: {report.summary()}")
        describer = report.describer or "loading"
        say(f"describer {describer}, last event {report.seq}, {report.open_visits} visits open")
        for node, heard in report.nodes.items():
            say(f"  node {node}: {'online' if heard else 'offline'}")
        for name, camera in report.cameras.items():
            facts = (
                camera.state + (f" ({camera.detail})" if camera.detail else ""),
                camera.node and f"on {camera.node}",
                camera.size and "{}x{}".format(*camera.size),
                f"{camera.frames} frames, {camera.dropped} dropped",
                camera.substream and f"no substream ({camera.substream})",
            )
            say(f"  {name}: {', '.join(fact for fact in facts if fact)}")
        for trouble in report.degraded.values():
            say(f"degraded: {trouble}")
    if not running:
        raise typer.Exit(_NOT_RUNNING)
    if report.crippled:
        raise typer.Exit(1)


def snapshot(visit: str, file: Annotated[Path, typer.Argument(help="The JPEG to write.")]) -> None:
    """Save the picture of a visit, or of unexplained motion."""
    from watchd.store import visits
    from watchd.store.database import Store

    with Store.open() as store:
        image = visits.picture(store, visit, "snapshot")
    file.touch(0o600)
    file.write_bytes(image)
