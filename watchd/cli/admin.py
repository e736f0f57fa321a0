"""Commands that set watchd up."""

from pathlib import Path
from typing import Annotated

import typer

from watchd import paths
from watchd.errors import WatchdError

from .common import ConfigFile, complain, say
from .redaction import hide_address

__all__ = ["init", "keys", "service"]

service = typer.Typer(help="Set watchd up under systemd.", no_args_is_help=True)
keys = typer.Typer(
    help="Keys for other machines: readers of the feed, and nodes.", no_args_is_help=True
)


def init(config_file: ConfigFile = None) -> None:
    """Ask for a camera, try it, and add it to the config."""
    import sys

    from watchd import logs, urls
    from watchd.config import cameras_from
    from watchd.service.setup import add_camera, try_camera

    url = typer.prompt(
        "Camera address (such as rtsp://192.168.1.20/stream1, or /dev/video0)"
    ).strip()
    hide_address(url)
    ((name, camera),) = cameras_from([url]).items()
    ask = camera.kind == "network" and not urls.secrets_in(url)
    if ask and (username := typer.prompt("Username (empty for none)", "", show_default=False)):
        password = typer.prompt("Password", "", hide_input=sys.stdin.isatty(), show_default=False)
        camera = camera.model_copy(update={"username": username, "password": password})
        logs.hide([password])
    say("Trying it...")
    try:
        say(f"It works: {try_camera(camera)}.")
    except WatchdError as error:
        complain(f"It doesn't work: {error}")
        typer.confirm("Add it anyway?", abort=True)
    path = config_file or paths.config_file()
    add_camera(
        path, typer.prompt("A name for it", "front-door" if not path.exists() else name), camera
    )
    start = f"watchd run --config {path}" if config_file else "watchd run"
    if path == paths.SERVICE_CONFIG:
        start = "sudo systemctl reload-or-restart watchd"
    say(f"Wrote {path}. Start watching with: {start}")


@service.command()
def install(
    config_file: Annotated[
        Path | None, typer.Option("--config", "-c", help="A config to copy in.")
    ] = None,
    root: Annotated[Path, typer.Option(help="Only write the files, under this folder.")] = Path(
        "/"
    ),
    node: Annotated[
        bool, typer.Option("--node", help="Install a node's unit instead; see docs/nodes.md.")
    ] = False,
) -> None:
    """Create the user, folders, config and unit, and start the service. Needs root."""
    from watchd.service.install import install as set_up
    from watchd.service.install import install_node

    if node and config_file:
        raise WatchdError(f"--node takes no --config: put it at {paths.SERVICE_CONFIG}")
    for step in install_node(root) if node else set_up(root, config_file):
        say(step)


@keys.command()
def add(
    name: str,
    file: Annotated[Path, typer.Argument(help="The new key file, for the client.")],
    cameras: Annotated[
        list[str] | None,
        typer.Option("--camera", help="Make it a node's key, for this camera. Repeat for more."),
    ] = None,
) -> None:
    """Let a reader of the feed in, or a node."""
    from watchd.feed.keys import Keyring

    Keyring(paths.make_private_folder(paths.state_dir())).add(name, file, cameras or ())
    use = "`watchd capture --key`" if cameras else "watchd.subscribe as `key`"
    say(f"Wrote {file}. Move it to the other machine, and pass it to {use}.")


@keys.command("list")
def list_keys() -> None:
    """List the clients."""
    from watchd.feed.keys import Keyring

    for name, client in Keyring(paths.make_private_folder(paths.state_dir())).clients().items():
        say(f"{name}  {client.role}  {', '.join(client.cameras)}".rstrip())


@keys.command()
def remove(name: str) -> None:
    """Shut a client out, at once."""
    from watchd.feed.keys import Keyring

    Keyring(paths.make_private_folder(paths.state_dir())).remove(name)
    say(f"Removed {name}.")
