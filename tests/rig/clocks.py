"""Wall clocks that can be set: one for this process, and one for a site's."""

import time
from itertools import count

from watchd import clock

_READ_ERROR = """
import time
true = time.time
time.time = lambda: true() + float(open({path!r}).read())
"""


class Machine:
    """Takes over this process's wall clock, uptime and boot."""

    def __init__(self, monkeypatch):
        self.true, self.error, self.uptime, self._boots = time.time(), 0.0, 5000.0, count(1)
        self._boot = "boot 0"
        monkeypatch.setattr(time, "time", lambda: self.true + self.error)
        monkeypatch.setattr(clock, "uptime", lambda: self.uptime)
        monkeypatch.setattr(clock, "boot_id", lambda: self._boot)

    def wait(self, seconds):
        self.true += seconds
        self.uptime += seconds

    def reboot(self, off_for):
        self.true += off_for
        self.uptime, self._boot = 20.0, f"boot {next(self._boots)}"


class SiteClock:
    """The wall clock of every process that a site starts from now on."""

    def __init__(self, site, error=0.0):
        self._path = site.folder / "clock-error"
        self.set(error)
        site.inject(_READ_ERROR.format(path=str(self._path)))

    def set(self, error):
        (draft := self._path.with_suffix(".new")).write_text(str(error))
        draft.rename(self._path)
