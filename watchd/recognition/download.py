"""One file from the model hub, over a line that may be slow, stall or break.

The hub library's own download retries for minutes, and would send the user's token.
"""

import logging
import threading
import time
from urllib.parse import urlsplit

from watchd.errors import WatchdError

__all__ = ["download"]

log = logging.getLogger(__name__)

_SILENCE = 40.0  # seconds without progress before a connection is given up
_SLOWEST = 2000  # bytes a second, on average; a trickle below it would never end
_PAUSES = (0.5, 1.0, 2.0)  # seconds before each further try that follows no progress
_REPORT_EVERY = 4.0


class _Interrupted(WatchdError):
    """Another try may do better."""


class _Transfer:
    def __init__(self, url: str, most_bytes: int) -> None:
        self._url, self._most_bytes = url, most_bytes
        self._data = bytearray()
        self._started = self._grew_at = time.monotonic()

    def run(self) -> bytes:
        """Goes on for as long as each connection gets further than the last."""
        pauses = iter(_PAUSES)
        while True:
            before = len(self._data)
            try:
                self._resume()
                return bytes(self._data)
            except _Interrupted:
                if len(self._data) > before:
                    pauses = iter(_PAUSES)
                elif time.monotonic() - self._grew_at < _SILENCE and (pause := next(pauses, 0)):
                    time.sleep(pause)
                else:
                    raise

    def _resume(self) -> None:
        from huggingface_hub import get_session

        headers = {"Accept-Encoding": "identity"}  # so that a range counts the file's own bytes
        if self._data:
            headers["Range"] = f"bytes={len(self._data)}-"
        try:
            with get_session().stream(
                "GET", self._url, headers=headers, timeout=_SILENCE, follow_redirects=True
            ) as response:
                if (status := response.status_code) not in (200, 206):
                    busy = status == 429 or status >= 500
                    raise (_Interrupted if busy else WatchdError)(f"the hub answered {status}")
                position = len(self._data) if status == 206 else 0  # a proxy may ignore the range
                for chunk in response.iter_bytes():
                    self._take(chunk[len(self._data) - position :])
                    position += len(chunk)
        except WatchdError:
            raise
        except Exception as error:  # the HTTP library differs between the hub's versions
            # Only the kind is shown: the text may hold a proxy's password.
            kind = type(error).__name__
            cause = f"nothing came for {_SILENCE:g} s" if "Timeout" in kind else kind
            # A machine with no internet shouldn't wait through the retries in every command.
            reached = self._data or kind in ("ReadError", "RemoteProtocolError")
            failure = _Interrupted if reached else WatchdError
            raise failure(f"the download failed ({cause})") from None

    def _take(self, fresh: bytes) -> None:
        if fresh:
            self._data += fresh
            self._grew_at = time.monotonic()
        if len(self._data) > self._most_bytes:
            raise WatchdError("the download is too long")
        if len(self._data) < _SLOWEST * (time.monotonic() - self._started - 1.5 * _SILENCE):
            raise WatchdError(f"the download is slower than {_SLOWEST / 1000:g} kB/s")

    def report(self, label: str, done: threading.Event) -> None:
        while not done.wait(_REPORT_EVERY):
            news = f"{len(self._data) / 1e6:.1f} MB so far"
            if (quiet := time.monotonic() - self._grew_at) > _REPORT_EVERY / 2:
                news += f"; waiting for {urlsplit(self._url).hostname}, silent for {quiet:.0f} s"
            log.info("downloading %s: %s", label, news)


def download(url: str, label: str, most_bytes: int) -> bytes:
    """Logs how it is going. The caller must verify the result."""
    transfer, done = _Transfer(url, most_bytes), threading.Event()
    threading.Thread(target=transfer.report, args=[label, done], daemon=True).start()
    try:
        return transfer.run()
    finally:
        done.set()
