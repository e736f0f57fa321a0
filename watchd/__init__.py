"""Watches entrance cameras and says who came through."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .detection.detector import Detector, Face
    from .errors import WatchdError
    from .events import Event
    from .feed.client import subscribe, subscribe_async

__all__ = ["Detector", "Event", "Face", "WatchdError", "subscribe", "subscribe_async"]
__version__ = "0.1.0"

# Loaded on first use, so that a subscriber pays for neither Numba nor OpenCV.
_HOMES = {
    "Detector": "detection.detector",
    "Face": "detection.detector",
    "Event": "events",
    "WatchdError": "errors",
    "subscribe": "feed.client",
    "subscribe_async": "feed.client",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'watchd' has no attribute {name!r}")
    return getattr(import_module(f"watchd.{_HOMES[name]}"), name)
