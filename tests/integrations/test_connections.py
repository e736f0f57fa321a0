"""Certificates and IPv6, for the broker and webhooks alike."""

import socket
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

from tests.conftest import need
from tests.rig import free_port
from watchd.config import Mqtt, Webhook
from watchd.integrations.failures import Undelivered
from watchd.integrations.probe import probe

from .receivers import mosquitto

pytestmark = [pytest.mark.program("mosquitto"), pytest.mark.program("openssl")]

RECIPE = (  # as in Mosquitto's manual: no key usage, and the host as the common name
    "req -new -x509 -days 2 -extensions v3_ca -keyout ca.key -out ca.crt -nodes -subj /CN=ca",
    "req -new -x509 -days 2 -keyout other.key -out other.crt -nodes -subj /CN=other",
    "genrsa -out server.key 2048",
    "req -out server.csr -key server.key -new -subj /CN=six.test",
    "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt -days 2",
)


class Https:
    def __init__(self, folder):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "server.crt", folder / "server.key")
        self.port = free_port()
        listener = socket.create_server(("::1", self.port), family=socket.AF_INET6)
        self._listener = context.wrap_socket(listener, server_side=True)
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        while self._listener.fileno() >= 0:
            with suppress(OSError), self._listener.accept()[0] as client:
                client.recv(4096)
                client.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")

    def stop(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


def has_ipv6():
    with suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


def test_a_home_made_authority_and_a_name_with_only_an_ipv6_address(tmp_path, running, monkeypatch):
    need(has_ipv6(), "IPv6 on loopback")
    for command in RECIPE:
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    port, https, resolve = free_port(), running(Https(tmp_path)), socket.getaddrinfo
    lines = (f"listener {port} ::1", "certfile server.crt", "keyfile server.key")
    running(mosquitto(tmp_path, *lines))
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setattr(socket, "getaddrinfo", lambda _host, *rest: resolve("::1", *rest))

    def outlets(host, authority):
        ca_file = tmp_path / authority
        yield Mqtt(host=host, port=port, ca_file=ca_file)
        yield Webhook(url=f"https://{host}:{https.port}/hook", ca_file=ca_file)

    for outlet in outlets("six.test", "ca.crt"):
        assert "six.test" in probe(outlet, send=False).text
    for outlet in (*outlets("six.test", "other.crt"), *outlets("wrong.test", "ca.crt")):
        with pytest.raises(Undelivered, match=r"certificate of .* isn't trusted"):
            probe(outlet, send=False)
