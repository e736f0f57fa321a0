"""`watchd train`."""

import sys
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from watchd.errors import WatchdError

from .common import say

__all__ = ["train"]


class Part(StrEnum):
    detector = "detector"
    gallery = "gallery"


def train(
    data: Annotated[Path, typer.Argument(help="A folder laid out as in docs/training.md.")],
    out: Annotated[Path, typer.Option(help="The folder for the models and checkpoints.")] = Path(
        "trained"
    ),
    part: Annotated[Part, typer.Option(help="Which models to build.")] = Part.detector,
    empty: Annotated[
        list[Path] | None, typer.Option(help="A video or folder of a scene with no faces.")
    ] = None,
    effort: Annotated[
        float, typer.Option(min=0.001, help="Scales the number of training steps.")
    ] = 1.0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Rebuild the shipped models."""
    if part == Part.gallery:
        from watchd.training.gallery import train_gallery

        made = train_gallery(data, out, seed)
    elif find_spec("torch") is None:
        raise WatchdError(
            "training the detector needs PyTorch: in a clone, run"
            f' {sys.executable} -m pip install ".[train]"'
        )
    else:
        from watchd.training.detector import train_from_folders

        made = [train_from_folders(data, empty or [], out, effort, seed)]
    for path in made:
        say(f"Wrote {path}")
