"""The TOML config, checked."""

from .cameras import Camera, Direction, Layout, Zone, cameras_from
from .listeners import Console, Feed, Hub, is_loopback
from .outlets import Mqtt, Webhook
from .whole import Config, Recognition, Storage, load_config

__all__ = [
    "Camera",
    "Config",
    "Console",
    "Direction",
    "Feed",
    "Hub",
    "Layout",
    "Mqtt",
    "Recognition",
    "Storage",
    "Webhook",
    "Zone",
    "cameras_from",
    "is_loopback",
    "load_config",
]
