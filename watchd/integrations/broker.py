"""One connection to an MQTT broker. Nothing counts as sent until the broker says so."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from watchd.config import Mqtt

from .failures import Undelivered, unreachable
from .tls import client_context

__all__ = ["Broker", "Dropped", "Refusal", "connect"]

_PATIENCE = 10.0
_IN_FLIGHT = 20
_LARGEST_PACKET = 1 << 28
_PUBLISH_OVERHEAD = 10  # bytes at most, beside the topic and the payload
_SIZE_REMEDY = "raise its `max_packet_size` or `message_size_limit`"
_V5, _V311 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311


class Dropped(Undelivered):
    """The connection is gone."""


class Refusal(NamedTuple):
    """Of one message."""

    reason: str
    remedy: str
    of_payload: bool = False


def _refusal(code: ReasonCode) -> Refusal:
    if code == "Not authorized":
        return Refusal(str(code), "let this user write there in the broker's ACL")
    if code == "Implementation specific error":  # Mosquitto's documented word for too large
        return Refusal(str(code), _SIZE_REMEDY, of_payload=True)
    return Refusal(str(code), "look in the broker's log", code == "Payload format invalid")


class Terms(NamedTuple):
    protocol: MQTTProtocolVersion = _V5
    qos: int = 1
    retain: bool = True
    keepalive: int = 15


# A 3.1.1 broker can't state its limits: it hangs up on a will that is beyond them.
_OLD_TERMS = [Terms(_V311, qos, retain) for qos in (1, 0) for retain in (True, False)]


class Broker:
    def __init__(self, mqtt: Mqtt, client_id: str, will: str | None, terms: Terms) -> None:
        self.address, self.terms, self.speaks_5 = mqtt.address, terms, terms.protocol == _V5
        self.inbox: list[MQTTMessage] = []
        self.answer: ReasonCode | None = None  # to the login
        self._limits: object = None
        self._closed = False
        self._acks: dict[int, Any] = {}  # by packet id
        client = self._client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=terms.protocol,
            reconnect_on_failure=False,
        )
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_publish = client.on_subscribe = client.on_unsubscribe = self._on_ack
        if will:
            client.will_set(will, b"offline", terms.qos, terms.retain)
        if mqtt.username:
            client.username_pw_set(mqtt.username, mqtt.password)
        if mqtt.encrypted:
            client.tls_set_context(client_context(mqtt.ca_file))
        try:
            client.connect(*mqtt.host_and_port, terms.keepalive)
        except (OSError, ValueError) as error:
            raise unreachable(self.address, error) from None
        if not self._wait(lambda: self.answer is not None or self._closed):
            raise Undelivered(f"{self.address} doesn't answer", "check its port and the network")

    def _on_connect(self, *arguments: Any) -> None:
        self.answer, self._limits = arguments[3:]

    def _on_message(self, *arguments: Any) -> None:
        self.inbox.append(arguments[2])

    def _on_ack(self, *arguments: Any) -> None:
        self._acks[arguments[2]] = arguments[3]

    def _limit(self, name: str, most: int) -> int:
        return min(most, int(getattr(self._limits, name, most)))

    def allowed(self) -> Terms:
        """The terms asked for, within what the broker has answered."""
        terms = self.terms
        return Terms(
            terms.protocol,
            self._limit("MaximumQoS", terms.qos * (self.answer != "QoS not supported")),
            bool(self._limit("RetainAvailable", terms.retain))
            and self.answer != "Retain not supported",
            self._limit("ServerKeepAlive", terms.keepalive) or terms.keepalive,
        )

    def shortcomings(self) -> Iterator[str]:
        """Each as "cause: remedy"."""
        if not self.terms.retain:
            yield (
                f"{self.address} can't retain, so state and discovery reach only those who are"
                " listening: set its `retain_available true`"
            )
        if not self.terms.qos:
            yield (
                f"{self.address} takes only QoS 0, so it reports no refusal:"
                " raise its `max_qos` to 1"
            )

    def _loop(self, wait: float) -> None:
        try:
            failed = bool(self._client.loop(wait))
        except Exception:  # paho 2.1 raises whatever its parser meets in a packet off the standard
            failed = True
        if failed:
            self.close()

    def _wait(self, done: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + _PATIENCE
        while not done():
            if time.monotonic() > deadline:
                self.close()
                return False
            self._loop(0.2)
        return True

    def _collect(self, packets: Sequence[int | None]) -> list[Any]:
        """The broker's answer to each."""
        if not self._wait(lambda: self._acks.keys() >= set(packets) or self._closed):
            raise Dropped(f"{self.address} doesn't answer", "check it and the network")
        self._require_open()
        return [self._acks.pop(packet or 0) for packet in packets]

    def _require_open(self) -> None:
        if self._closed:
            raise Dropped(f"{self.address} closed the connection", "look in the broker's log")

    def poll(self) -> None:
        """Keep the connection alive, and fill the inbox."""
        heard = None
        while heard != len(self.inbox):  # paho reads one packet at a time
            heard = len(self.inbox)
            self._loop(0)
        self._require_open()

    def subscribe(self, *topics: str) -> None:
        self._collect([self._client.subscribe([(topic, 0) for topic in topics])[1]])

    def unsubscribe(self, *topics: str) -> None:
        """The broker has dealt with all that came before by the time that this returns."""
        self._collect([self._client.unsubscribe(list(topics))[1]])

    def publish(self, messages: Mapping[str, bytes], retain: bool) -> dict[str, Refusal]:
        """Gives those that it refuses, by topic."""
        largest = self._limit("MaximumPacketSize", _LARGEST_PACKET)
        refusals = {
            topic: Refusal(f"too large for its limit of {largest} bytes", _SIZE_REMEDY, True)
            for topic, payload in messages.items()
            if len(topic) + len(payload) + _PUBLISH_OVERHEAD > largest
        }
        topics = [topic for topic in messages if topic not in refusals]
        window = self._limit("ReceiveMaximum", _IN_FLIGHT)
        qos, retain = self.terms.qos, retain and self.terms.retain
        for start in range(0, len(topics), window):
            batch = topics[start : start + window]
            sent = [self._client.publish(topic, messages[topic], qos, retain) for topic in batch]
            codes = zip(batch, self._collect([message.mid for message in sent]), strict=True)
            refusals |= {topic: _refusal(code) for topic, code in codes if code.is_failure}
        if topics and not qos:  # which has no acknowledgement of its own
            self.unsubscribe(topics[-1])
        return refusals

    def close(self) -> None:
        """With no goodbye, so that the broker sends the last will, which says `offline`."""
        if connection := self._client.socket():
            connection.close()
        self._closed = True

    def disconnect(self) -> None:
        self._client.disconnect()
        self.close()


def connect(mqtt: Mqtt, client_id: str, will: str | None = None) -> Broker:
    """On the best terms that the broker allows. MQTT 5 comes first, since it reports refusals."""
    terms, fallbacks = Terms(), iter(_OLD_TERMS)
    while True:
        broker = Broker(mqtt, client_id, will, terms)
        answer, allowed = broker.answer, broker.allowed()
        if answer is not None and not answer.is_failure and allowed == terms:
            return broker
        broker.disconnect()
        if allowed != terms:
            terms = allowed
        elif answer is not None and answer != "Unsupported protocol version":
            remedy = "check `username` and `password`, and the broker's log"
            raise Undelivered(f"{mqtt.address} refused the login ({answer})", remedy)
        elif fallback := next(fallbacks, None):
            terms = fallback
        else:
            remedy = "check `port` and `tls`, and the broker's log"
            raise Undelivered(f"{mqtt.address} closed the connection", remedy)
