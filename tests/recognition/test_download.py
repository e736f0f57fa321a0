"""The download against a stand-in for the hub, with its times scaled down."""

import logging
import random
import time

import pytest

from tests.rig import free_port
from tests.rig.servers import Web
from watchd.errors import WatchdError
from watchd.recognition import download

FILE = random.Random(0).randbytes(100_000)


@pytest.fixture
def fetch(running, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setattr(download, "_SILENCE", 1.0)
    monkeypatch.setattr(download, "_PAUSES", (0.01, 0.01, 0.01))
    monkeypatch.setattr(download, "_REPORT_EVERY", 0.1)
    return lambda answer: download.download(running(Web(answer)).url, "it", len(FILE))


def send(request, count, ranges=True):
    """Promises the rest of the file, and sends `count` bytes of it."""
    start = int(request.headers.get("Range", "bytes=0-")[6:-1]) if ranges else 0
    request.send_response(206 if start else 200)
    request.send_header("Content-Length", str(len(FILE) - start))
    request.end_headers()
    request.wfile.write(FILE[start : start + count])


def test_a_late_answer_is_awaited_aloud(fetch, caplog):
    caplog.set_level(logging.INFO, "watchd")
    assert fetch(lambda request: time.sleep(0.4) or (200, FILE)) == FILE
    assert "waiting for 127.0.0.1" in caplog.text


def test_a_line_that_keeps_breaking_is_resumed(fetch):
    assert fetch(lambda request: send(request, 9_000)) == FILE


def test_a_stalled_connection_is_replaced(fetch):
    assert fetch(lambda request: send(request, 60_000) or time.sleep(5)) == FILE


def test_a_server_that_ignores_ranges(fetch):
    counts = iter([30_000, 10_000, 70_000, len(FILE)])
    assert fetch(lambda request: send(request, next(counts), ranges=False)) == FILE


def test_a_busy_hub_is_asked_again(fetch):
    replies = iter([(503, b""), None, (429, b""), (200, FILE)])
    assert fetch(lambda request: next(replies)) == FILE


def trickle(request):
    send(request, 0)
    for _ in range(100):
        request.wfile.write(b".")
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (lambda request: time.sleep(10), "nothing came for 1 s"),
        (lambda request: send(request, 9_000, ranges=False), "download failed"),
        (lambda request: (500, b""), "answered 500"),
        (lambda request: (200, FILE + b"."), "too long"),
        (trickle, "slower than"),
    ],
)
def test_a_hopeless_hub_is_given_up(fetch, answer, said):
    started = time.monotonic()
    with pytest.raises(WatchdError, match=said):
        fetch(answer)
    assert time.monotonic() - started < 5


def test_no_hub_at_all_is_not_waited_for(fetch, monkeypatch):
    monkeypatch.setattr(download, "_PAUSES", (200,))  # a retry would time the test out
    with pytest.raises(WatchdError, match="ConnectError"):
        download.download(f"http://127.0.0.1:{free_port()}", "it", 1)
