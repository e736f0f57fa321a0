"""`watchd console`: links, users and tokens. And `watchd report`."""

import re
import sys
import time
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchd import paths
from watchd.errors import WatchdError

from .common import ConfigFile, Csv, Json, complain, say

if TYPE_CHECKING:
    from watchd.console.accounts import Accounts

__all__ = ["console", "report"]

console = typer.Typer()


def _accounts() -> "Accounts":
    from watchd.console.accounts import Accounts

    return Accounts(paths.make_private_folder(paths.state_dir()))


def _address(config_file: Path | None) -> tuple[str, str]:
    """Where the running console says that it is; or else where the config puts it, and why."""
    from watchd.config import load_config
    from watchd.lock import is_running

    note = paths.state_dir() / paths.CONSOLE_ADDRESS
    if not (is_running(paths.state_dir()) and note.exists()):
        doubt = "The console isn't being served yet: see `watchd status`."
    elif re.fullmatch(
        r"https?://[\w.:%\[\]-]*[\w\]]", served := note.read_text("utf-8", "replace")
    ):
        return served, ""
    else:
        doubt = f"{note} is damaged, so this is the config's address: restart watchd to mend it."
    return load_config(config_file).console.address, doubt


@console.callback(invoke_without_command=True)
def link(
    context: typer.Context,
    user: Annotated[
        str | None,
        typer.Option(help="Whose password the link sets: admin, or with --viewer, viewer."),
    ] = None,
    viewer: Annotated[
        bool | None,
        typer.Option(
            "--viewer/--admin",
            help="A viewer can change nothing. Without either, a user keeps their role,"
            " and a new one other than admin is a viewer.",
        ),
    ] = None,
    config_file: ConfigFile = None,
) -> None:
    """Print a one-time link that sets a password for the web console."""
    if context.invoked_subcommand:
        return
    if user is None:
        user = "viewer" if viewer else "admin"
    accounts, (address, doubt) = _accounts(), _address(config_file)
    secret = accounts.invite(user, None if viewer is None else "viewer" if viewer else "admin")
    if (owner := accounts.look_up(secret, "link")) is None:
        raise WatchdError("the link was replaced, or the clock jumped: run this again")
    if doubt:
        complain(doubt)
    role = "an admin" if owner.role == "admin" else "a viewer"
    complain(
        f"Open this within an hour to set the password of {owner.name}, {role}. It works once."
    )
    say(f"{address}/#/welcome/{secret}")


@console.command()
def token(
    name: Annotated[str, typer.Argument(help="What the token is for.")],
    admin: Annotated[bool, typer.Option("--admin", help="Let it make changes too.")] = False,
) -> None:
    """Print a new token for the API. It isn't shown again."""
    say(_accounts().add_token(name, "admin" if admin else "viewer"))


@console.command("list")
def list_accounts() -> None:
    """List the users, tokens and unused links."""
    for kind, name, role in _accounts().listing():
        say(f"{kind:<5}  {role:<6}  {name}")


@console.command()
def revoke(name: str) -> None:
    """Remove a user or a token, at once."""
    _accounts().revoke(name)
    say(f"Revoked {name}.")


def report(
    day: Annotated[
        str | None, typer.Option("--date", help="Such as 2027-01-04; today if not.")
    ] = None,
    days: Annotated[int, typer.Option(min=1, max=3660, help="Days up to that date.")] = 1,
    now: Annotated[bool, typer.Option("--now", help="List who is in instead.")] = False,
    json: Json = False,
    csv: Csv = False,
) -> None:
    """Show when each person was first and last seen, by local day."""
    from watchd import export
    from watchd.store import presence
    from watchd.store.database import Store

    try:
        last = date.fromisoformat(day.strip()) if day else date.today()
        dates = [last - timedelta(back) for back in reversed(range(days))]
    except (ValueError, OverflowError):
        raise WatchdError(f"can't read the date {day!r}: write 2027-01-04") from None
    rows: list[presence.Present] | list[presence.Attendance]
    with Store.open() as store:
        if now:
            rows = presence.present(store, time.time())
        else:
            rows = [row for each in dates for row in presence.attendance(store, each)]
    if csv:
        sys.stdout.write(export.csv_table(presence.Present if now else presence.Attendance, rows))
        return
    for row in rows:
        if json:
            print(row.model_dump_json())
        elif isinstance(row, presence.Present):
            say(f"in since {row.since:%Y-%m-%d %H:%M}  {row.person}")
        else:
            say(f"{row.date}  {row.first_seen:%H:%M} to {row.last_seen:%H:%M}  {row.person}")
    if not rows and not json:
        unmarked = 'Nobody is in, or no camera or zone has `direction = "in"`.'
        complain(unmarked if now else "Nobody enrolled was seen.")
