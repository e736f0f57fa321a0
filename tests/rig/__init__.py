"""Real parts on loopback, for the tests and the benchmarks."""

import os
import socket
import time
from itertools import count
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
DATA, MODELS = SHARED / "data", SHARED / "models"

# Below the ephemeral range, and apart for each process, so a port stays free until it is used.
_ports = count(os.getpid() % 40 * 500)


def free_port():
    """The next port is free too, for the feed's requests."""
    while True:
        port = 10_000 + 2 * next(_ports) % 20_000
        try:
            with (
                socket.create_server(("127.0.0.1", port)),
                socket.create_server(("127.0.0.1", port + 1)),
            ):
                return port
        except OSError:
            continue


def until(condition, timeout=30, pause=0.05):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout} s"
        time.sleep(pause)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
