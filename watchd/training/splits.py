"""Who and what is held out. Names are hashed, so a split doesn't depend on the other files."""

import zlib
from pathlib import Path

__all__ = ["is_calibration_scene", "lfw_people", "studio_people"]


def _bucket(name: str, buckets: int) -> int:
    return zlib.crc32(name.encode()) % buckets


def lfw_people(folder: Path, *, held_out: bool) -> dict[str, list[Path]]:
    """Photos by person: those that no model may see, or all the others.

    People with one photo teach least and make good strangers, so more of them are held out.
    """
    people = {path.name: sorted(path.glob("*.jpg")) for path in sorted(folder.iterdir())}
    return {
        name: photos
        for name, photos in people.items()
        if photos and held_out == (_bucket(name, 10) < (7 if len(photos) == 1 else 2))
    }


def studio_people(folder: Path, *, held_out: bool) -> dict[str, list[Path]]:
    """ORL or Yale B: odd-numbered people set thresholds, even-numbered ones are held out."""
    return {
        path.name: sorted(path.glob("*.png"))
        for path in sorted(folder.iterdir())
        if held_out == (path.name[-1] in "02468")
    }


def is_calibration_scene(name: str) -> bool:
    """One training scene in eight sets the detector's thresholds and trains nothing."""
    return _bucket(name, 8) == 0
