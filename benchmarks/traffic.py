"""Visits at any pace, sent to a hub as a node sends them."""

import time

import watchd
from tests.rig import footage, free_port
from watchd import clock
from watchd.capture.source import read_file
from watchd.capture.uplink import Uplink
from watchd.capture.watcher import FOLLOWING_THRESHOLD, Watcher
from watchd.events import new_visit_id


class Traffic:
    def __init__(self, rig):
        self.hub, key = {"endpoint": f"tcp://127.0.0.1:{free_port()}"}, rig.folder / "node.key"
        rig.site.cli("keys", "add", "node", key, "--camera", "gate")
        self._uplink, self._visits = Uplink(self.hub["endpoint"], key), []
        for portrait in (footage.COLLINS, footage.HOPPER):
            video = footage.encode(
                rig.folder / "walk.mp4", footage.frames([footage.walker(portrait)], 4)
            )
            watcher, messages = Watcher("gate", watchd.Detector(threshold=FOLLOWING_THRESHOLD)), []
            for frame in read_file(video):
                messages += watcher.watch(frame) if frame.position >= watcher.due else ()
            self._visits.append([*messages, *watcher.finish()])

    def send(self, times):
        """A visit at each time, by turns of someone enrolled and a stranger. Gives the seconds."""
        started, booted = time.monotonic(), clock.booted_at()
        for number, at in enumerate(times):
            track, messages = new_visit_id(at), self._visits[number % 2]
            for message in messages:
                when = at - booted + message.time - messages[0].time
                self._uplink.send(message.model_copy(update={"track": track, "time": when}))
            while self._uplink.congested:
                self._uplink.pump(0.1)
        while not self._uplink.drained:
            self._uplink.pump(0.1)
        return time.monotonic() - started
