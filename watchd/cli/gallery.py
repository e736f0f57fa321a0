"""Commands on the people in the gallery."""

from pathlib import Path
from typing import Annotated

import typer

from watchd.errors import WatchdError

from .common import ConfigFile, Json, complain, emit, say
from .daemon import hide_arguments

__all__ = ["enrol", "merge", "people", "remove_photo", "rename"]


def _photos(count: int) -> str:
    return f"{count} photo{'' if count == 1 else 's'}"


def enrol(
    name: Annotated[str | None, typer.Argument(help="The person's name.")] = None,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PHOTO]...", help="Photos, folders, videos, or a camera's name or URL."
        ),
    ] = None,
    folder: Annotated[
        Path | None, typer.Option("--from", help="A folder with a folder or a file per person.")
    ] = None,
    visit: Annotated[str | None, typer.Option(help="Enrol the face of this past visit.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Skip the checks on who a photo shows.")
    ] = False,
    config_file: ConfigFile = None,
) -> None:
    """Enrol a person, or a folder of people. A running daemon takes it up at once."""
    hide_arguments(sources or [])
    if [bool(sources), folder is not None, visit is not None].count(True) != 1 or (
        name is None
    ) == (folder is None):
        raise WatchdError("give NAME and photos, or NAME and --visit ID, or only --from DIR")
    from watchd.config import load_config
    from watchd.enrolment.enroller import Enroller
    from watchd.enrolment.sources import enrol_all, people_in
    from watchd.store.database import Store
    from watchd.text import clean_name

    config = load_config(config_file)
    wanted = people_in(folder) if folder else {clean_name(name or ""): sources or []}
    with Store.open() as store:
        enroller = Enroller(store, config.recognition, force)
        outcomes = (
            [enroller.from_visit(name, visit)]
            if name and visit
            else enrol_all(enroller, wanted, config.cameras)
        )
        enrolled = added = 0
        for outcome in outcomes:
            for source, reason in outcome.rejected:
                override = " (--force overrides)" if " look" in reason else ""
                complain(f"rejected {source}: {reason}{override}")
            if outcome.added or outcome.known:
                known = f", {outcome.known} already enrolled" if outcome.known else ""
                say(f"{outcome.name}: {_photos(outcome.added)} added{known}")
                enrolled, added = enrolled + 1, added + outcome.added
        if added and enroller.choice.trouble:
            complain(f"degraded: {enroller.choice.trouble}")
    if not enrolled:
        raise typer.Exit(1)


def people(
    name: Annotated[str | None, typer.Argument(help="List this person's photos instead.")] = None,
    json: Json = False,
) -> None:
    """List who is enrolled."""
    from watchd.events import iso_time
    from watchd.store import people as table
    from watchd.store.database import Store

    with Store.open() as store:
        if name is not None:
            for photo in table.photos_of(store, table.require(store, name)):
                if json:
                    emit(
                        {"photo": photo.id, "source": photo.source, "added": iso_time(photo.added)}
                    )
                else:
                    say(f"{photo.id:>5}  {iso_time(photo.added)[:10]}  {photo.source}")
            return
        everyone = table.everyone(store)
    for person in everyone:
        if json:
            emit({"name": person.name, "photos": person.photos, "id": person.id})
        else:
            say(f"{person.name}  ({_photos(person.photos)})")
    if not everyone and not json:
        complain('Nobody is enrolled yet: try `watchd enrol "Their Name" photo.jpg`.')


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
