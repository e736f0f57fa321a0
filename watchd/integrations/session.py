"""Stays `online` at a broker, and keeps what it won't take from holding up the events."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from watchd.config import Mqtt

from .broker import Broker, Dropped, Refusal, connect
from .failures import Refused, Undelivered
from .home_assistant import Topics, kind_of

__all__ = ["Session", "publish_event"]

_HANGS_UP = Refusal(
    "it hangs up", "check its `message_size_limit`, `max_packet_size` and ACL", of_payload=True
)
_SUBSCRIPTION = "subscription"
# Each new try that fails shows as a moment `offline`, so they become rare.
_FIRST_RETRY, _LONGEST_RETRY = 60.0, 3600.0
_REPEAT_ONLINE_EVERY = 15.0
_SUBSCRIBING = 3.0  # seconds that Home Assistant gets between discovery and unretained state


def publish_event(broker: Broker, topic: str, payload: bytes) -> None:
    if refusal := broker.publish({topic: payload}, retain=False).get(topic):
        cause = f"{broker.address} refuses {topic} ({refusal.reason})"
        if refusal.of_payload:
            raise Refused(cause, refusal.remedy, blamed=True)
        raise Undelivered(cause, refusal.remedy)


class Session:
    def __init__(self, mqtt: Mqtt, topics: Topics, client_id: str) -> None:
        self._mqtt, self._topics, self._client_id = mqtt, topics, client_id
        self._broker: Broker | None = None
        self.fresh = False  # set when the broker or Home Assistant may have lost the state
        self.left_out: dict[str, Refusal] = {}  # by topic
        self._hears_itself, self._repeat_at, self._encore_at = False, 0.0, math.inf
        self._fatal: dict[str, int] = {}  # by kind, the size from which the broker hangs up
        self._retry_at, self._retry_after = 0.0, _FIRST_RETRY

    @contextmanager
    def _connection(self) -> Iterator[Broker]:
        try:
            yield self._broker or self._open()
        except Dropped:
            self.close()
            raise

    def _open(self) -> Broker:
        """A broker may hang up on a subscription or a status that its ACL denies."""
        topics, last_failed = self._topics, None
        while True:
            try:
                broker = connect(self._mqtt, self._client_id, will=topics.availability)
            except Undelivered:
                self._start_over()
                raise
            step = _SUBSCRIPTION
            try:
                if step not in self._fatal:
                    broker.subscribe(topics.availability, *topics.births)
                step = kind_of(topics.availability)
                online = {topics.availability: b"online"}
                self._record(online, self._publish(broker, online, retain=True))
            except Dropped:
                if step == last_failed:
                    self._shun(step, 0)
                last_failed = step
            else:
                self._broker, self.fresh, self._hears_itself = broker, True, False
                self._repeat_at = time.monotonic() + _REPEAT_ONLINE_EVERY
                self._expect_subscribers(broker)
                return broker

    def _expect_subscribers(self, broker: Broker) -> None:
        self._encore_at = math.inf if broker.terms.retain else time.monotonic() + _SUBSCRIBING

    def _start_over(self) -> None:
        """After an outage the broker may have other settings."""
        self._fatal, self._retry_after, self.left_out = {}, _FIRST_RETRY, {}

    def _shun(self, kind: str, size: int) -> None:
        self._fatal[kind] = size // 2  # or each slightly smaller picture would cost a connection
        self._retry_at = time.monotonic() + self._retry_after

    def _publish(
        self, broker: Broker, messages: Mapping[str, bytes], retain: bool
    ) -> dict[str, Refusal]:
        safe = {
            topic: payload
            for topic, payload in messages.items()
            if kind_of(topic) not in self._fatal or len(payload) < self._fatal[kind_of(topic)]
        }
        return dict.fromkeys(messages.keys() - safe, _HANGS_UP) | broker.publish(safe, retain)

    def _record(self, messages: Mapping[str, bytes], refusals: Mapping[str, Refusal]) -> None:
        others = {topic: why for topic, why in self.left_out.items() if topic not in messages}
        self.left_out = {**others, **refusals}

    def attempt(self, messages: Mapping[str, bytes], retain: bool) -> dict[str, Refusal]:
        """Publish what the events can do without. Gives the refusals, by topic."""
        with suppress(Dropped), self._connection() as broker:
            return self._publish(broker, messages, retain)
        refusals: dict[str, Refusal] = {}
        for topic, payload in messages.items():  # one by one, to find what it hung up on
            try:
                with self._connection() as broker:
                    refusals |= self._publish(broker, {topic: payload}, retain)
            except Dropped:
                self._shun(kind_of(topic), len(payload))
                refusals[topic] = _HANGS_UP
        return refusals

    def offer(self, messages: Mapping[str, bytes], retain: bool) -> dict[str, Refusal]:
        """An attempt whose refusals are among the `problems`."""
        refusals = self.attempt(messages, retain)
        self._record(messages, refusals)
        return refusals

    def send_event(self, payload: bytes) -> None:
        try:
            with self._connection() as broker:
                publish_event(broker, self._topics.events, payload)
        except Dropped as error:
            remedy = "check the network, and the broker's ACL and size limits"
            raise Refused(f"{error.cause} on an event", remedy, blamed=False) from None

    def poll(self) -> None:
        try:
            with self._connection() as broker:
                broker.poll()
        except Dropped:
            self._start_over()
            raise
        now = time.monotonic()
        if self._fatal and now >= self._retry_at:
            self._fatal, self._retry_after = {}, min(4 * self._retry_after, _LONGEST_RETRY)
        self._listen(broker, now)

    def _listen(self, broker: Broker, now: float) -> None:
        heard, broker.inbox = broker.inbox, []
        statuses = [m.payload for m in heard if m.topic == self._topics.availability]
        self._hears_itself |= bool(statuses)
        # With one prefix for both, Home Assistant's birth can't be told from our own `online`.
        births = [m for m in heard if m.topic != self._topics.availability and not m.retain]
        born = any(message.payload == b"online" for message in births)
        if born:
            self._expect_subscribers(broker)
        elif now >= self._encore_at:
            born, self._encore_at = True, math.inf
        self.fresh |= born
        # An earlier connection's will may land late, and unseen if the ACL forbids reading.
        unsure = not self._hears_itself or self._topics.availability in self.left_out
        if born or statuses[-1:] == [b"offline"] or (unsure and now >= self._repeat_at):
            self._repeat_at = now + _REPEAT_ONLINE_EVERY
            self.offer({self._topics.availability: b"online"}, retain=True)

    def retained_topics(self) -> set[str]:
        """Those of this prefix that the broker holds, as far as its ACL lets them be read."""
        with suppress(Dropped), self._connection() as broker:
            broker.subscribe(*self._topics.retained_filters)
            broker.unsubscribe(*self._topics.retained_filters)
            held = {message.topic for message in broker.inbox if message.retain}
            return held - {self._topics.availability, *self._topics.births}
        return set()

    def problems(self) -> Iterator[str]:
        """Each as "cause: remedy"."""
        if self._broker:
            yield from self._broker.shortcomings()
        groups: dict[Refusal, dict[str, str]] = {}
        for topic, refusal in sorted(self.left_out.items()):
            groups.setdefault(refusal, {}).setdefault(kind_of(topic), topic)
        for refusal, examples in groups.items():
            yield (
                f"{', '.join(examples)} left out, since {self._mqtt.address} refuses"
                f" {', '.join(examples.values())} ({refusal.reason}): {refusal.remedy}"
            )

    def close(self) -> None:
        if self._broker:
            self._broker.close()
        self._broker = None
