"""Tries an outlet for `watchd doctor`, without disturbing the daemon's own delivery."""

import secrets
from contextlib import closing
from typing import NamedTuple

from watchd.config import Mqtt, Webhook

from . import ntfy
from .broker import connect
from .endpoint import Endpoint
from .home_assistant import Topics
from .pending import make_test
from .session import publish_event

__all__ = ["Outcome", "probe"]


class Outcome(NamedTuple):
    text: str
    shortcomings: list[str]  # each as "cause: remedy"


def _probe_broker(mqtt: Mqtt, send: bool) -> Outcome:
    """With its own id and no will, so that the daemon stays connected and `online`."""
    broker, topic = connect(mqtt, f"watchddoctor{secrets.token_hex(5)}"), Topics(mqtt).events
    try:
        if send:
            publish_event(broker, topic, make_test().body())
    finally:
        broker.disconnect()
    done = f"took a test message on {topic}" if send else "accepts the connection"
    caveat = "" if broker.speaks_5 else ", but speaks MQTT 3.1.1, which hides an ACL's denial"
    return Outcome(f"{broker.address} {done}{caveat}", list(broker.shortcomings()))


def _probe_webhook(webhook: Webhook, send: bool) -> Outcome:
    with closing(Endpoint(webhook)) as endpoint:
        if not send:
            endpoint.knock()
        elif webhook.format == "ntfy":
            endpoint.post(b"", query=ntfy.notification(make_test()))
        else:
            endpoint.post_event(make_test())
    done = "took a test message" if send else "answers; `--send` tries a message"
    return Outcome(f"{endpoint.address} {done}", [])


def probe(outlet: Mqtt | Webhook, send: bool) -> Outcome:
    """Raises Undelivered."""
    return _probe_broker(outlet, send) if isinstance(outlet, Mqtt) else _probe_webhook(outlet, send)
