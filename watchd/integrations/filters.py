"""Which events a webhook wants, and which of its filters can match nothing."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import get_args

from watchd.config import Config, Webhook
from watchd.errors import WatchdError
from watchd.events import Event, StoredType
from watchd.feed.keys import Keyring
from watchd.store import people
from watchd.store.database import Store
from watchd.text import name_key

from .pending import is_unnamed

__all__ = ["listed_ids", "problems", "wants"]

_ONCE_A_VISIT = ("visit.identified", "visit.ended", "motion.unexplained")
_NAMELESS = ("visit.started", "motion.", "camera.")


def _types(webhook: Webhook) -> list[str]:
    if not webhook.types and webhook.format == "ntfy":
        return list(_ONCE_A_VISIT)
    return [kind for kind in get_args(StoredType) if _is_listed(webhook, kind)]


def _is_listed(webhook: Webhook, kind: str) -> bool:
    return not webhook.types or bool({kind, kind.partition(".")[0]} & set(webhook.types))


def listed_ids(webhook: Webhook, store: Store) -> set[str]:
    """An id that is no longer enrolled still matches its `person.forgotten`."""
    return {people.resolve(store, key) or key for key in map(name_key, webhook.people)}


def wants(webhook: Webhook, event: Event, listed: Collection[str]) -> bool:
    if webhook.types or webhook.format == "json":
        kind_fits = _is_listed(webhook, event.type)
    else:  # a phone hears of each visit once
        again = event.type == "visit.ended" and not is_unnamed(event)
        kind_fits = event.type in _ONCE_A_VISIT and not again and event.reason != "forgotten"
    anyone = not (webhook.people or webhook.strangers)
    return (
        kind_fits
        and (anyone or event.person_id in listed or (webhook.strangers and is_unnamed(event)))
        and (not webhook.cameras or event.camera in webhook.cameras)
        and webhook.is_on_at(event.time.astimezone())
    )


def _contradictions(webhook: Webhook) -> Iterator[str]:
    types = _types(webhook)
    if webhook.cameras:
        types = [kind for kind in types if not kind.startswith("person.")]
    given = f"with `types` {webhook.types}"
    if not types:
        yield f"`cameras` can never match {given}, which have no camera: change either"
    elif webhook.people and all(kind.startswith(_NAMELESS) for kind in types):
        yield f"`people` can never match {given}, which have no name: add visit.identified"
    if types and webhook.strangers and "visit.ended" not in types:
        yield f"`strangers` can never match {given}: add visit.ended"
    day = (datetime.min + timedelta(minutes=minute) for minute in range(24 * 60))
    if not any(map(webhook.is_on_at, day)):
        yield f"`hours` {webhook.hours!r} can never match: use times from 00:00 to 24:00"


def problems(webhook: Webhook, config: Config, store: Store) -> Iterator[str]:
    """Each as "cause: remedy". They may hold a person's name, so they aren't for the log."""
    for label in webhook.people:
        if people.resolve(store, name_key(label)) is None:
            yield f"`people` names {label!r}, who is not enrolled: enrol them, or correct the name"
    if unknown := [camera for camera in webhook.cameras if camera not in config.cameras]:
        with suppress(WatchdError, OSError):  # a bad keyring has a report of its own
            nodes = Keyring(store.folder).clients("node").values()
            for camera in unknown:
                if not any(camera in node.cameras for node in nodes):
                    yield (
                        f"`cameras` names {camera!r}, which is not in the config or on a node:"
                        " correct the name"
                    )
    yield from _contradictions(webhook)
