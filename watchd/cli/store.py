"""Commands that copy, replace or erase what is stored."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchd import paths
from watchd.errors import WatchdError

from .common import ConfigFile, complain, count, say

if TYPE_CHECKING:
    from watchd.enrolment.face_search import FaceSearch
    from watchd.store.database import Store
    from watchd.store.forgetting import Tally

__all__ = ["backup", "forget", "restore"]

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")]


def backup(file: Path) -> None:
    """Copy the store to a new file. The daemon may be running."""
    from watchd.store.backup import back_up
    from watchd.store.database import Store

    with Store.open() as store:
        back_up(store, file)
    say(f"Wrote {file}. It holds faces, and `watchd forget` can't reach it.")


def _face_search(config_file: Path | None) -> "FaceSearch":
    from watchd.config import Recognition, load_config
    from watchd.enrolment.face_search import FaceSearch

    try:
        return FaceSearch(load_config(config_file).recognition)
    except WatchdError as error:
        if config_file:
            raise
        complain(f"Faces are matched at the default settings: {error}")
        return FaceSearch(Recognition())


def restore(file: Path, yes: Yes = False, config_file: ConfigFile = None) -> None:
    """Replace the store with a backup, even a damaged store. Nobody forgotten comes back."""
    from watchd.store.backup import restore as put_back

    search = _face_search(config_file)
    if not yes:
        typer.confirm(f"Replace all people and events with those in {file}?", abort=True, err=True)
    aside = put_back(paths.make_private_folder(paths.state_dir()), file, search)
    say("Restored.")
    if aside:
        say(f"The damaged store is in {aside}, until its events expire or anyone is forgotten.")


def _announce(tally: "Tally") -> None:
    say(
        f"This erases their name and photos, {count(tally.visits, 'visit')},"
        f" {count(tally.pictures, 'picture')} ({tally.pictures_of_others} from other people's"
        f" visits) and {count(tally.clips, 'clip')}."
    )
    if tally.damaged_stores:
        say(f"It also deletes {count(tally.damaged_stores, 'damaged store')} set aside.")


def _forget_traces(store: "Store", name: str, yes: bool) -> None:
    """Of someone who isn't in the store: a damaged copy, or an erasure that was cut short."""
    from watchd.store import copies, forgetting, people

    finished = forgetting.finish(store)
    if copies.mention(store.folder, name):
        say("They are only in a damaged store that was set aside. This deletes it.")
        if not yes:
            typer.confirm("Delete it for good?", abort=True, err=True)
        with copies.exclusive(store.folder):
            copies.discard(copies.damaged(store.folder))
        return
    if finished:
        say("An erasure that was cut short is now finished.")
    people.require(store, name)


def forget(name: str, yes: Yes = False, config_file: ConfigFile = None) -> None:
    """Erase a person: their name, photos and pictures, and who their visits were."""
    from watchd.store import forgetting, people
    from watchd.store.database import Store

    search = _face_search(config_file)
    with Store.open() as store:
        if person_id := people.find(store, name):
            _announce(forgetting.preview(store, person_id, search))
            if search.trouble:
                complain(f"Some unnamed visits of theirs may be missed: {search.trouble}")
            if not yes:
                typer.confirm(f"Erase {name} for good?", abort=True, err=True)
            forgetting.forget(store, person_id, search)
        else:
            _forget_traces(store, name, yes)
    say("Forgotten.")
