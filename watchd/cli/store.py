"""Commands that copy, replace or erase what is stored."""

from pathlib import Path
from typing import Annotated

import typer

from watchd import paths

from .common import say

__all__ = ["backup", "forget", "restore"]

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")]


def backup(file: Path) -> None:
    """Copy the store to a new file. The daemon may be running."""
    from watchd.store.backup import back_up
    from watchd.store.database import Store

    with Store.open() as store:
        back_up(store, file)
    say(f"Wrote {file}. It holds faces, and `watchd forget` can't reach it.")


def restore(
    file: Path, yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")] = False
) -> None:
    """Replace the store with a backup. Nobody forgotten since comes back."""
    from watchd.store.backup import restore as put_back

    if not yes:
        typer.confirm(f"Replace all people and events with those in {file}?", abort=True, err=True)
    put_back(paths.make_private_folder(paths.state_dir()), file)
    say("Restored.")


def forget(
    name: str, yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")] = False
) -> None:
    """Erase a person: their name, photos and pictures, and who their visits were."""
    from watchd.store import erasure
    from watchd.store.database import Store

    if not yes:
        typer.confirm(f"Erase {name} for good?", abort=True, err=True)
    with Store.open() as store:
        erasure.forget(store, name)
    say("Forgotten.")
