"""Private networks. They need root."""

import ctypes
import subprocess
import uuid
from contextlib import contextmanager

import zmq

_CLONE_NEWNET = 0x40000000


def ip(*words):
    subprocess.run(["ip", *words], check=True)


class Host:
    """A network namespace."""

    def __init__(self):
        self.name = f"watchd-{uuid.uuid4().hex[:8]}"
        self.wrapper = ("ip", "netns", "exec", self.name)
        ip("netns", "add", self.name)
        self.ip("link", "set", "lo", "up")

    def ip(self, *words):
        ip("-n", self.name, *words)

    def connect(self, other, link, subnet):
        """This host gets SUBNET.1 and the other SUBNET.2."""
        self.ip("link", "add", link, "type", "veth", "peer", "name", link, "netns", other.name)
        for number, host in enumerate((self, other), 1):
            host.ip("address", "add", f"{subnet}.{number}/24", "dev", link)
            host.ip("link", "set", link, "up")

    def stop(self):
        ip("netns", "delete", self.name)


def _join(namespace):
    # ZeroMQ's threads stay in the namespace where they began.
    zmq.Context.instance().destroy(linger=0)
    assert ctypes.CDLL(None).setns(namespace.fileno(), _CLONE_NEWNET) == 0


@contextmanager
def entered():
    host = Host()
    with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{host.name}") as away:
        _join(away)
        try:
            yield
        finally:
            _join(home)
            host.stop()
