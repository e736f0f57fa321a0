"""The supervisor's side of one child process."""

import logging
import os
import signal
import subprocess
import sys
from collections import deque
from contextlib import suppress

from .child import CAUSE, FATAL, Orders
from .troubles import Trouble

__all__ = ["Worker"]

log = logging.getLogger(__name__)

_HUNG_AFTER = 8.0
_START_WITHIN = 300.0  # the first start compiles kernels, which is slow on a small board
_FIRST_DELAY, _LONGEST_DELAY = 0.1, 30.0
_STEADY_AFTER = 5.0  # a child that worked this long starts again at once
_DEATHS, _DEATHS_WITHIN = 3, 3600.0  # that make a child one that keeps dying
_MENDED_AFTER = 15.0  # seconds of work, at least
# Cameras already have a thread each; a library's own pool would only spin.
_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)


class Worker:
    def __init__(self, name: str, module: str, orders: Orders) -> None:
        self.name, self._module, self._orders = name, module, orders
        self._process: subprocess.Popen[bytes] | None = None
        self._pipe = -1
        self._started = self._start_at = 0.0
        self._delay = _FIRST_DELAY
        self.heard_at: float | None = None  # None until this process is ready
        self.ever_ready = self.refused = False
        self.failures = 0
        self._deaths: deque[float] = deque(maxlen=_DEATHS)
        self._cause, self._mended_after = "", _MENDED_AFTER
        self._trouble: Trouble | None = None  # while it keeps dying

    @property
    def failing(self) -> bool:
        return self._trouble is not None

    def is_idle(self, now: float) -> bool:
        """Whether it is dead, and not yet due to start again."""
        return self._process is None and now < self._start_at

    def order(self, orders: Orders) -> None:
        self._orders = orders
        if self._process and self._process.stdin:
            with suppress(BrokenPipeError):
                self._process.stdin.write(orders.model_dump_json().encode() + b"\n")

    def tend(self, now: float) -> None:
        """Start the child, or replace it if it has died or hung."""
        if self._process is None:
            if now >= self._start_at:
                self._start(now)
            return
        status = self._process.poll()  # first, so that its last words are in the pipe
        with suppress(BlockingIOError):
            beats, _, cause = os.read(self._pipe, 1 << 16).partition(CAUSE)
            self._cause = cause.decode(errors="replace") or self._cause
            if beats:
                self.heard_at, self.ever_ready = now, True
        if self.heard_at and self.heard_at - self._started > self._mended_after:
            self.dismiss_trouble()
        if status is None:
            if now > (
                self.heard_at + _HUNG_AFTER if self.heard_at else self._started + _START_WITHIN
            ):
                log.error("the %s process has hung", self.name)
                self._cause = "it hung: see the log"
                self._process.kill()
            return
        self.refused = status == FATAL
        self.failures += status != -signal.SIGKILL
        if self.ever_ready or not self.refused:
            log.error("the %s process ended with status %d", self.name, status)
        self._note_death(now, status)
        # Only a child that fails by itself is slowed down; a signal says nothing of its health.
        steady = self.heard_at is not None and (
            status < 0 or self.heard_at - self._started > _STEADY_AFTER
        )
        longest = 1.0 if status == -signal.SIGKILL else _LONGEST_DELAY
        self._delay = _FIRST_DELAY if steady else min(2 * self._delay, longest)
        self._start_at = now + self._delay
        self._release()

    def _note_death(self, now: float, status: int) -> None:
        self._deaths.append(now)
        often = len(self._deaths) == _DEATHS and now - self._deaths[0] < _DEATHS_WITHIN
        if often or (self.refused and self.ever_ready):
            # It may die only at each visit, say, so it must outlast its last life to be mended.
            self._mended_after = max(_MENDED_AFTER, min(2 * (now - self._started), _DEATHS_WITHIN))
            unsaid = f"it ended with status {status}: see the log"
            if status == -signal.SIGKILL:
                unsaid = "it was killed: see whether the machine is out of memory"
            subject = f"{self.name} process"
            self._trouble = self._trouble or Trouble(self._orders.state, "supervisor", subject)
            self._trouble.set(f"it keeps dying, because {self._cause or unsaid}")

    def dismiss_trouble(self) -> None:
        if self._trouble:
            self._trouble.set("")
            self._trouble = None
            self._deaths.clear()

    def _start(self, now: float) -> None:
        self._pipe, child_end = os.pipe()
        os.set_blocking(self._pipe, False)
        environment = {**os.environ, **_ONE_THREAD}
        environment.pop("NOTIFY_SOCKET", None)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", self._module, str(child_end)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[child_end],
            env=environment,
        )
        os.close(child_end)
        self._started, self._cause = now, ""
        self.order(self._orders)

    def _release(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
            os.close(self._pipe)
        self._process = self.heard_at = None

    def ask_to_stop(self) -> None:
        if self._process:
            # One that isn't ready holds nothing, and may be deep in a compilation.
            self.tend(self.heard_at or self._started)
        if self._process:
            (self._process.kill if self.heard_at is None else self._process.terminate)()

    def wait(self, timeout: float) -> None:
        if self._process:
            try:
                self._process.wait(timeout)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
        self._release()
