"""The delivery process: a thread for each outlet, so that a dead one holds up no other."""

import time

from watchd.child import Child

from .delivery import Delivery

__all__ = ["main"]

_LAST_WORDS = 5.0  # seconds; what is left goes out after the next start


def main(child: Child) -> None:
    threads = [Delivery(name, lambda: child.orders) for name in child.orders.config.outlets]
    for thread in threads:
        thread.start()
    while not child.stopping:
        if not all(thread.is_alive() for thread in threads):
            raise RuntimeError("an outlet's thread failed")
        child.beat()
        time.sleep(0.25)
    deadline = time.monotonic() + _LAST_WORDS
    for thread in threads:
        thread.stopping.set()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))


if __name__ == "__main__":
    Child.run(main)
