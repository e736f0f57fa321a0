"""Commands on the people in the gallery."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from watchd.errors import WatchdError

from .common import ConfigFile, Json, complain, count, emit, say

if TYPE_CHECKING:
    from watchd.enrolment.enroller import Outcome
    from watchd.store.database import Store

    from .doubts import Doubts

__all__ = ["enrol", "merge", "people", "remove_photo", "rename"]


def _counts(added: int, known: int, rejected: int) -> str:
    extras = ((known, "already enrolled"), (rejected, "rejected"))
    return f"{count(added, 'photo')} added" + "".join(f", {n} {what}" for n, what in extras if n)


def _report(outcome: "Outcome") -> None:
    for source, reason, forceable in outcome.rejected:
        complain(f"rejected {source}: {reason}{' (--force overrides)' if forceable else ''}")
    if outcome.name:
        say(f"{outcome.name}: {_counts(outcome.added, outcome.known, len(outcome.rejected))}")


def _totals(outcomes: list["Outcome"]) -> str:
    named = [outcome for outcome in outcomes if outcome.name]
    enrolled = sum(bool(outcome.added or outcome.known) for outcome in named)
    counts = _counts(
        sum(outcome.added for outcome in outcomes),
        sum(outcome.known for outcome in outcomes),
        sum(len(outcome.rejected) for outcome in outcomes),
    )
    noun = "person" if len(named) == 1 else "people"
    return f"Total: {enrolled} of {len(named)} {noun} enrolled; {counts}"


def enrol(
    name: Annotated[str | None, typer.Argument(help="The person's name.")] = None,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PHOTO]...", help="Photos, folders, zips, videos, or a camera's name or URL."
        ),
    ] = None,
    folder: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="PATH", help="A folder or a zip with a folder or a file per person."
        ),
    ] = None,
    visit: Annotated[
        str | None, typer.Option(help="Name this past visit, and enrol its face.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Skip the checks on who a photo shows.")
    ] = False,
    config_file: ConfigFile = None,
) -> None:
    """Enrol a person, or a folder of people. A running daemon takes it up at once."""
    if [bool(sources), folder is not None, visit is not None].count(True) != 1 or (
        name is None
    ) == (folder is None):
        raise WatchdError("give NAME and photos, or NAME and --visit ID, or only --from DIR")
    from watchd.config import load_config
    from watchd.enrolment.enroller import Enroller
    from watchd.enrolment.sources import enrol_person, import_people
    from watchd.store.database import Store
    from watchd.text import clean_name

    from .doubts import Doubts

    config = load_config(config_file)
    with Store.open() as store:
        enroller = Enroller(store, config.recognition, force)
        if name is None:
            outcomes = import_people(enroller, folder or "")
        elif visit is not None:
            outcomes = [enroller.correct(visit, name)]
            say(f"Visit {visit} is now {outcomes[0].name}.")
        else:
            outcomes = [enrol_person(enroller, clean_name(name), sources or [], config.cameras)]
        for outcome in outcomes:
            _report(outcome)
        if any(outcome.added for outcome in outcomes) and enroller.choice.trouble:
            complain(f"degraded: {enroller.choice.trouble}")
        Doubts(store, config_file).warn()
    if visit is None:
        say(_totals(outcomes))
        if not any(outcome.added or outcome.known for outcome in outcomes):
            raise typer.Exit(1)


def people(
    name: Annotated[str | None, typer.Argument(help="List this person's photos instead.")] = None,
    confirm: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="Say that this photo, which is in doubt, does show NAME."),
    ] = None,
    json: Json = False,
    config_file: ConfigFile = None,
) -> None:
    """List who is enrolled, and any photo that may show the wrong person."""
    from watchd.store import people as table
    from watchd.store.database import Store

    from .doubts import Doubts

    if confirm and name is None:
        raise WatchdError("--confirm needs the NAME whose photo it is")
    with Store.open() as store:
        if name is not None:
            name = table.name_of(store, table.require(store, name))
            with store.transaction() if confirm else nullcontext():
                for photo in confirm or []:
                    table.confirm_photo(store, name, photo)
        doubts = Doubts(store, config_file)
        if name is None:
            _list_people(store, doubts, json)
        else:
            _list_photos(store, name, doubts, json)
    doubts.warn(name)


def _list_people(store: "Store", doubts: "Doubts", json: bool) -> None:
    from watchd.store import people as table

    everyone = table.everyone(store)
    for person in everyone:
        doubted = doubts.photos.get(person.name, [])
        if json:
            emit({"name": person.name, "photos": person.photos, "id": person.id, "doubts": doubted})
        else:
            note = f", {len(doubted)} in doubt" if doubted else ""
            say(f"{person.name}  ({count(person.photos, 'photo')}{note})")
    if not everyone and not json:
        complain('Nobody is enrolled yet: try `watchd enrol "Their Name" photo.jpg`.')


def _list_photos(store: "Store", name: str, doubts: "Doubts", json: bool) -> None:
    from watchd.events import iso_time
    from watchd.store import people as table

    photos = table.photos_of(store, table.require(store, name))
    for photo in photos:
        added, doubt = iso_time(photo.added), doubts.causes.get(photo.id)
        if json:
            emit({"photo": photo.id, "source": photo.source, "added": added, "doubt": doubt})
        else:
            say(f"{photo.id:>5}  {added[:10]}  {photo.source}{f'  ({doubt})' if doubt else ''}")
    if not photos and not json:
        complain(f"{name} has no photo yet, so isn't recognised: add one with `watchd enrol`.")


def rename(name: str, new_name: str) -> None:
    """Change a person's name, in past events too."""
    from watchd.store import people as table
    from watchd.store.database import Store

    with Store.open() as store:
        table.rename(store, name, new_name)
    say(f"Renamed {name} to {new_name}.")


def merge(name: str, into: str) -> None:
    """Make two enrolled names one person. The second name remains."""
    from watchd.store import people as table
    from watchd.store.database import Store

    with Store.open() as store:
        table.merge(store, name, into)
    say(f"Merged {name} into {into}.")


def remove_photo(
    name: str, photo: Annotated[int, typer.Argument(help="Its number in `watchd people NAME`.")]
) -> None:
    """Remove one of a person's photos."""
    from watchd.store import people as table
    from watchd.store.database import Store

    with Store.open() as store:
        table.remove_photo(store, name, photo)
    say(f"Removed photo {photo} of {name}.")
