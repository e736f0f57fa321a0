"""Options and output that several commands share."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

__all__ = ["ConfigFile", "Csv", "Json", "complain", "count", "emit", "say"]

ConfigFile = Annotated[Path | None, typer.Option("--config", "-c", help="The TOML config.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print CSV that is safe in a spreadsheet.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]

# A file's name may hold anything, and a terminal would obey it.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if code != 10}


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def say(text: str) -> None:
    print(text.translate(_CONTROLS), flush=True)


def emit(value: object) -> None:
    print(json.dumps(value), flush=True)


def complain(text: str) -> None:
    print(text.replace("\n", " ").translate(_CONTROLS), file=sys.stderr, flush=True)
