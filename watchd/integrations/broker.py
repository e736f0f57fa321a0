"""One connection to an MQTT broker. Nothing counts as sent until the broker says so."""

import secrets
import ssl
import time
from collections.abc import Callable, Mapping

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from watchd.config import Mqtt

from .outlet import Undelivered

__all__ = ["Broker"]

_PATIENCE, _KEEPALIVE = 10.0, 15
_IN_FLIGHT = 20


class Broker:
    def __init__(self, mqtt: Mqtt, availability: str) -> None:
        port = mqtt.port or (8883 if mqtt.encrypted else 1883)
        self._address = f"{mqtt.host}:{port}"
        self._answer: ReasonCode | None = None
        client = self._client = Client(
            CallbackAPIVersion.VERSION2, f"watchd{secrets.token_hex(8)}", reconnect_on_failure=False
        )
        client.on_connect = lambda *arguments: setattr(self, "_answer", arguments[3])
        client.will_set(availability, b"offline", qos=1, retain=True)
        if mqtt.username:
            client.username_pw_set(mqtt.username, mqtt.password)
        try:
            if mqtt.encrypted:
                client.tls_set_context(ssl.create_default_context(cafile=mqtt.ca_file))
            client.connect(mqtt.host, port, _KEEPALIVE)
        except OSError as error:
            raise Undelivered(f"can't reach {self._address} ({error.strerror or error})") from None
        self._await(client.is_connected)

    def _await(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not done():
            self.keep_alive(0.2)
            if time.monotonic() > deadline:
                raise Undelivered(f"{self._address} doesn't answer")

    def keep_alive(self, wait: float = 0) -> None:
        if self._client.loop(wait):
            refused = self._answer is not None and self._answer.is_failure
            cause = f"refused the login ({self._answer})" if refused else "closed the connection"
            raise Undelivered(f"{self._address} {cause}")

    def publish(self, messages: Mapping[str, bytes], retain: bool) -> None:
        unconfirmed: list[MQTTMessageInfo] = []
        for count, (topic, payload) in enumerate(messages.items(), 1):
            unconfirmed.append(self._client.publish(topic, payload, qos=1, retain=retain))
            if unconfirmed[-1].rc:
                raise Undelivered(f"{self._address} closed the connection")
            if len(unconfirmed) == _IN_FLIGHT or count == len(messages):
                self._await(lambda: all(sent.is_published() for sent in unconfirmed))
                unconfirmed.clear()

    def close(self) -> None:
        """A proper goodbye would cancel the last will, which is what says `offline`."""
        if connection := self._client.socket():
            connection.close()
