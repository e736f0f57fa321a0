"""The delivery process: a thread for each outlet, so that a dead one holds up no other."""

import time

from watchd.child import Child
from watchd.config import Mqtt
from watchd.feed.bookmarks import Bookmark

from .mqtt import MqttOutlet
from .outlet import Outlet
from .webhook import WebhookOutlet

__all__ = ["main"]

_LAST_WORDS = 5.0  # seconds; what is left goes out after the next start


def main(child: Child) -> None:
    config, state = child.orders.config, child.orders.state
    start = Bookmark(store=child.orders.start[0], seq=child.orders.start[1])
    outlets: list[Outlet] = [
        MqttOutlet(name, settings, state, start)
        if isinstance(settings, Mqtt)
        else WebhookOutlet(name, settings, state, start)
        for name, settings in config.outlets.items()
    ]
    for outlet in outlets:
        outlet.start()
    while not child.stopping:
        if not all(outlet.is_alive() for outlet in outlets):
            raise RuntimeError("an outlet's thread failed")
        child.beat()
        time.sleep(0.25)
    deadline = time.monotonic() + _LAST_WORDS
    for outlet in outlets:
        outlet.stopping.set()
    for outlet in outlets:
        outlet.join(max(0, deadline - time.monotonic()))


if __name__ == "__main__":
    Child.run(main)
