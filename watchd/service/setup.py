"""Trying a camera and writing it into the config."""

import json
import os
from contextlib import closing
from pathlib import Path

from watchd import paths
from watchd.capture.source import read_frames
from watchd.config import Camera, load_config
from watchd.errors import WatchdError
from watchd.text import clean_name

__all__ = ["add_camera", "try_camera"]


def try_camera(camera: Camera) -> str:
    """The size of its picture. Raises WatchdError with the cause if there is none."""
    with closing(read_frames(camera)) as frames:
        for frame in frames:
            return f"{frame.luma.shape[1]}x{frame.luma.shape[0]}"
    raise WatchdError("it sent no video")


def _toml_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def add_camera(path: Path, name: str, camera: Camera) -> None:
    """Append to the config, which keeps the user's comments, owner and mode."""
    name = clean_name(name)
    if path.exists() and name in load_config(path).cameras:
        raise WatchdError(f"{path} has a camera named {name!r} already")
    values = {"url": camera.url, "username": camera.username, "password": camera.password}
    lines = [f"{key} = {_toml_string(value)}" for key, value in values.items() if value]
    text = "\n".join(["", f"[cameras.{_toml_string(name)}]", *lines, ""])
    if not path.exists():
        paths.make_private_folder(path.absolute().parent)
        paths.write_private(path, paths.shipped("config/watchd.toml").read_bytes())
    os.chmod(path, path.stat().st_mode & 0o770)  # it is about to hold a password
    with path.open("a", encoding="utf-8") as file:
        file.write(text)
