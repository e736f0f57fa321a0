"""Brokers and endpoints, and a delivery thread that runs without the daemon."""

import json
import select
import socket
import time
from contextlib import suppress

import httpx
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.rig import free_port, until
from tests.rig.servers import Program, Relay, Web
from watchd.child import Orders
from watchd.config import Config
from watchd.integrations.delivery import Delivery
from watchd.store import history
from watchd.troubles import read_troubles


def mosquitto(folder, *lines):
    port = free_port()
    settings = [
        "user root",
        "persistence true",
        f"listener {port} 127.0.0.1",
        "allow_anonymous true",
    ]
    (folder / "mosquitto.conf").write_text("\n".join([*settings, *lines, ""]))
    return Program(["mosquitto", "-c", "mosquitto.conf"], port, folder)


class Listener:
    """Its session outlives a restart of the broker."""

    def __init__(self, port, name="listener", user=None):
        self.messages, self.latest, subscribed = [], {}, []
        self._client = client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.on_message = self._note
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.username_pw_set(user)
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", port)
        client.subscribe("#", qos=1)
        client.loop_start()
        until(lambda: subscribed)

    def _note(self, _client, _data, message):
        self.latest[message.topic] = message.payload
        self.messages.append(message)

    def bodies(self, ending):
        return [
            json.loads(m.payload) for m in self.messages if m.topic.endswith(ending) and m.payload
        ]

    def payloads(self, topic):
        return [message.payload for message in self.messages if message.topic == topic]

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, 0, retain)

    def stop(self):
        self._client.disconnect()
        self._client.loop_stop()


class OldBroker(Relay):
    """Makes a broker one that speaks only 3.1.1, and meets MQTT 5 with `answer`."""

    def __init__(self, target, answer=b"\x20\x02\x00\x01"):
        self._answer = answer
        super().__init__(target)

    def _pass(self, client):
        if b"MQTT\x05" not in client.recv(16, socket.MSG_PEEK):
            return super()._pass(client)
        with client:
            client.recv(4096)
            return client.sendall(self._answer)


class StrictBroker(Relay):
    """Makes a broker hang up at any mention of a topic, as some do when their ACL denies it."""

    def __init__(self, target, denied):
        self._denied = denied
        super().__init__(target)

    def _pass(self, client):
        with (
            suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self._target)) as server,
        ):
            while True:
                side = select.select([client, server], [], [])[0][0]
                if not (data := side.recv(1 << 16)) or self._denied in data:
                    return
                (server if side is client else client).sendall(data)


def ntfy(folder, *options):
    base = f"http://127.0.0.1:{(port := free_port())}"
    command = ["ntfy", "serve", f"--listen-http=127.0.0.1:{port}", f"--base-url={base}"]
    server = Program([*command, "--attachment-cache-dir=files", *options], port, folder)
    server.url = base
    return server


def notifications(topic):
    lines = httpx.get(f"{topic}/json?poll=1", trust_env=False).text.splitlines()
    return [json.loads(line) for line in lines]


class Endpoint(Web):
    """`status` may be a function of the event."""

    def __init__(self, status=200, headers=None):
        self.status, self.headers, self.taken, self.refused = status, headers or {}, [], []
        super().__init__(self._answer)

    def _answer(self, request):
        if self.status is None:
            return time.sleep(30)
        status = self.status
        if callable(status):
            status = status(json.loads(request.body or "null"))
        request.at = time.monotonic()
        (self.taken if status == 200 else self.refused).append(request)
        request.send_response(status)
        for name, value in self.headers.items():
            request.send_header(name, value)
        return request.end_headers()

    @property
    def events(self):
        return [json.loads(request.body) for request in self.taken]

    @property
    def seqs(self):
        return [event["seq"] for event in self.events]


class Hook:
    """One webhook's delivery, as the daemon would start it now."""

    def __init__(self, store, url, **settings):
        extent, self._state = history.extent(store), store.folder
        config = Config(webhooks={"hook": {"url": url, **settings}})
        orders = Orders(config=config, state=self._state, start=(extent.store, extent.last))
        self._thread = Delivery("webhook hook", lambda: orders)
        self._thread.start()

    @property
    def trouble(self):
        return read_troubles(self._state).get("webhook hook", "")

    def stop(self):
        """It first sends all that it can."""
        self._thread.stopping.set()
        self._thread.join()
        return self
