"""Starts the processes, keeps them running, and reports to systemd."""

import logging
import os
import signal
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from . import logs, paths
from .child import Orders
from .config import Config, Feed
from .errors import WatchdError
from .events import Event
from .feed.bookmarks import drop_unused
from .feed.client import fetch_status
from .feed.keys import Keyring
from .feed.protocol import local_endpoint
from .feed.server import FeedServer
from .health import Status
from .lock import sole_daemon
from .notify import notify
from .relay import Relay
from .store import history, timebase
from .store.database import FAILURES, Store
from .troubles import clear_troubles, read_troubles
from .worker import Worker

__all__ = ["Supervisor"]

log = logging.getLogger(__name__)

_TICK = 0.05
_FAILURES_AT_START = 5
_RESTART_ONLY = ("feed", "hub", "workers", "detection")  # sections that a reload can't change


def _check(config: Config, state: Path) -> None:
    config.check_files()
    for node, key in Keyring(state).clients("node").items() if config.hub else ():
        if twice := config.cameras.keys() & key.cameras:
            raise WatchdError(
                f"the camera {min(twice)!r} is in the config and on the node {node!r}"
            )
    if config.feed.beyond_loopback and not Keyring(state).clients("reader"):
        raise WatchdError(
            "feed.endpoint is beyond loopback, which needs CURVE and a listed client:"
            " run `watchd keys add NAME FILE`"
        )


class Supervisor:
    def __init__(
        self,
        orders: Orders,
        reload: Callable[[], Config] | None = None,
        on_event: Callable[[Event], None] | None = None,
        on_status: Callable[[Status], None] | None = None,
    ) -> None:
        """`on_event` gets every event of this run, on a thread of its own."""
        self._orders, self._reload = orders, reload
        self._on_event, self._on_status = on_event, on_status
        self._endpoint = local_endpoint(orders.state)
        self._recogniser = Worker("recogniser", "watchd.recognition.process", orders)
        self._captures = [
            Worker(f"capture {n}" if n > 1 else "capture", "watchd.capture.process", orders)
            for n in range(1, orders.config.workers + 1)
        ]
        self._helpers: dict[str, Worker] = {}  # the daemon runs on without these
        self._homes: dict[str, int] = {}  # which capture process has each camera
        self._stopping = self._reloading = False
        self._relay: Relay | None = None
        self._stand_in: FeedServer | None = None

    @property
    def _workers(self) -> list[Worker]:
        return [self._recogniser, *self._captures]

    @property
    def _only_files(self) -> bool:
        cameras = self._orders.config.cameras.values()
        endless = self._orders.config.hub or any(camera.live for camera in cameras)
        return bool(cameras) and not endless

    def stop(self) -> None:
        self._stopping = True

    def run(self) -> bool:
        """Until a signal, or until every source is a file that has ended. True if all went well."""
        os.umask(0o077)
        logs.hide(self._orders.config.secrets)
        _check(self._orders.config, self._orders.state)
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop_signal, lambda *_: self.stop())
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "_reloading", True))
        with Store.open(self._orders.state) as store:  # no store is migrated under a daemon
            extent = history.extent(store)
            with suppress(sqlite3.OperationalError):  # a full disk must not stop a start
                timebase.sync(store)
        with sole_daemon(self._orders.state):
            if self._on_event:
                self._relay = Relay(self._orders.state, extent, self._on_event, self.stop)
            clear_troubles(self._orders.state)
            (self._orders.state / paths.CONSOLE_ADDRESS).unlink(missing_ok=True)
            self._hand_out(self._orders.config)
            try:
                return self._supervise()
            finally:
                self._shut_down()

    def _hand_out(self, config: Config) -> None:
        """A camera stays with its process, so that a reload disturbs no other."""
        before, cameras, start = self._orders.config, config.cameras, self._orders.start
        with suppress(*FAILURES), Store.open(self._orders.state) as store:  # status reports those
            extent = history.extent(store)
            start = extent.store, extent.last
        orders = self._orders = self._orders.model_copy(update={"config": config, "start": start})
        self._employ("console", config.console.enabled, config.console != before.console)
        self._employ("integrations", bool(config.outlets), config.outlets != before.outlets)
        drop_unused(orders.state, config)  # only now: the old process saves them as it stops
        self._homes = {name: home for name, home in self._homes.items() if name in cameras}
        for name in cameras:
            if name not in self._homes:
                self._homes[name] = min(
                    range(len(self._captures)), key=list(self._homes.values()).count
                )
        self._recogniser.order(orders)
        for index, worker in enumerate(self._captures):
            share = {name: camera for name, camera in cameras.items() if self._homes[name] == index}
            worker.order(orders.model_copy(update={"config": orders.config.with_cameras(share)}))

    def _employ(self, name: str, wanted: bool, changed: bool) -> None:
        """A helper whose settings have changed starts again."""
        if changed and (old := self._helpers.pop(name, None)):
            old.ask_to_stop()
            old.wait(8)
            old.dismiss_trouble()
            clear_troubles(self._orders.state, name)
        if wanted and name not in self._helpers:
            self._helpers[name] = Worker(name, f"watchd.{name}.process", self._orders)
        if wanted:
            self._helpers[name].order(self._orders)

    def _supervise(self) -> bool:
        ready, report_due = False, 0.0
        while not self._stopping:
            now = time.monotonic()
            self._stand_in_for_recogniser(self._recogniser.is_idle(now))
            for worker in self._workers:
                worker.tend(now)
                if not worker.ever_ready and (
                    worker.refused or worker.failures >= _FAILURES_AT_START
                ):
                    return False
            for helper in self._helpers.values():
                helper.tend(now)
            working = all(worker.heard_at and now - worker.heard_at < 3 for worker in self._workers)
            tried = all(helper.ever_ready or helper.failures for helper in self._helpers.values())
            if working and tried and not ready:
                ready = True
                notify("READY=1")
                log.info(
                    "ready, with the feed at %s",
                    self._orders.config.feed.endpoint or self._endpoint,
                )
            if self._reloading:
                self._reloading = False
                self._apply_reload()
            if (
                working
                and ready
                and now >= report_due
                and (status := fetch_status(self._endpoint, timeout=1))
            ):
                report_due = now + (2 * _TICK if self._only_files else 2)
                notify("WATCHDOG=1", f"STATUS={status.summary()}")
                if self._on_status:
                    self._on_status(status)
                cameras = [status.cameras.get(name) for name in self._orders.config.cameras]
                if self._only_files and all(
                    camera and camera.state == "finished" for camera in cameras
                ):
                    return not any(camera and camera.detail for camera in cameras)
            time.sleep(_TICK if self._only_files or not ready else 10 * _TICK)
        return True

    def _stand_in_for_recogniser(self, idle: bool) -> None:
        """The feed is the recogniser's, so one that keeps dying needs another to say so."""
        if self._stand_in and not idle:
            self._stand_in.stop()
            self._stand_in = None
        elif idle and self._recogniser.failing and not self._stand_in:
            state = self._orders.state
            notify(f"STATUS={'; '.join(read_troubles(state).values())}")
            for feed in (self._orders.config.feed, Feed()):  # the endpoint may be the very cause
                with suppress(WatchdError):
                    self._stand_in = FeedServer(
                        state, feed, lambda: Status(degraded=read_troubles(state))
                    )
                    self._stand_in.start()
                    break

    def _apply_reload(self) -> None:
        if self._reload is None:
            return
        notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            config = self._reload()
            logs.hide(config.secrets)
            for section in _RESTART_ONLY:
                if getattr(config, section) != getattr(self._orders.config, section):
                    raise WatchdError(f"a change to `{section}` needs a restart")
            _check(config, self._orders.state)
        except WatchdError as error:
            log.error("reload refused, the old config runs on: %s", error)
        else:
            self._hand_out(config)
            log.info("config reloaded")
        notify("READY=1")

    def _shut_down(self) -> None:
        """Upstream first, so that open visits are ended, stored and delivered."""
        notify("STOPPING=1")
        self._stand_in_for_recogniser(idle=False)
        for group in (self._captures, [self._recogniser], list(self._helpers.values())):
            for worker in group:
                worker.ask_to_stop()
            for worker in group:
                worker.wait(8)
        if self._relay:
            self._relay.finish()
