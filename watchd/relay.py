"""Hands a run's events to the command that started it, down to the very last."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from .events import Event
from .feed.client import subscribe
from .feed.protocol import PAGE, local_endpoint
from .store import history
from .store.database import FAILURES, Store, explain

__all__ = ["Relay"]

log = logging.getLogger(__name__)


class Relay:
    """On its own thread, so that a slow reader of the output can't stall the supervisor."""

    def __init__(
        self,
        state: Path,
        start: history.Extent,
        on_event: Callable[[Event], None],
        on_closed: Callable[[], None],
    ) -> None:
        self._state, self._last = state, start.last
        self._on_event, self._on_closed = on_event, on_closed
        self._finishing = False
        self._thread = threading.Thread(target=self._run, args=[start.store], daemon=True)
        self._thread.start()

    def _run(self, store_id: str) -> None:
        try:
            with subscribe(local_endpoint(self._state), self._last, store=store_id) as feed:
                while not self._finishing:
                    if event := feed.get(0.1):
                        self._on_event(event)
                        self._last = event.seq
            with Store.open(self._state) as store:
                while rows := history.read(store, self._last, PAGE):
                    for self._last, _, body in rows:
                        self._on_event(Event.model_validate_json(body))
        except BrokenPipeError:
            self._on_closed()
        except FAILURES as error:
            log.error("%s", explain(error))

    def finish(self) -> None:
        """Call once the recogniser has stopped."""
        self._finishing = True
        self._thread.join()
