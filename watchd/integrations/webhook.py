"""Webhooks: signed JSON, or a notification with a picture through ntfy."""

import hmac
import json
import logging
import ssl
import time
from contextlib import suppress
from pathlib import Path

import httpx

from watchd import __version__, urls
from watchd.config import Webhook
from watchd.errors import Missing
from watchd.events import Event
from watchd.feed.bookmarks import Bookmark
from watchd.store import visits
from watchd.text import name_key

from .outlet import Outlet, Undelivered, is_late, is_unnamed

__all__ = ["WebhookOutlet", "wants"]

log = logging.getLogger(__name__)

_OBJECTIONS = (400, 413, 415, 422)  # to this very event, which would hold up the rest for ever
_TRIES_AFTER_OBJECTION = 3
_HEADLINES = {
    "motion.unexplained": "Someone came and showed no face",
    "visit.started": "Someone is here",
}


def wants(webhook: Webhook, event: Event) -> bool:
    if webhook.types:
        kind_fits = bool({event.type, event.type.partition(".")[0]} & set(webhook.types))
    else:  # a phone hears of each visit once
        once = is_unnamed(event) or event.type in ("visit.identified", "motion.unexplained")
        kind_fits = webhook.format == "json" or (once and event.reason != "forgotten")
    known_as = {event.person_id, event.person and name_key(event.person)}
    listed = any(name_key(person) in known_as for person in webhook.people)
    anyone = not (webhook.people or webhook.strangers)
    return (
        kind_fits
        and (anyone or listed or (webhook.strangers and is_unnamed(event)))
        and (not webhook.cameras or event.camera in webhook.cameras)
        and webhook.is_on_at(event.time.astimezone())
    )


class WebhookOutlet(Outlet):
    longest_pause = 30.0

    def __init__(self, name: str, webhook: Webhook, state: Path, start: Bookmark) -> None:
        super().__init__(name, state, start)
        self._webhook, self._objections = webhook, 0
        self._url = httpx.URL(urls.with_login(webhook.url, None, None))
        self._client = httpx.Client(
            timeout=webhook.timeout,
            verify=ssl.create_default_context(cafile=webhook.ca_file),
            headers={"User-Agent": f"watchd/{__version__}"},
        )

    def deliver(self, event: Event) -> bool:
        cooling, when = self.bookmark.cooling, event.time.timestamp()
        kind, cooldown = f"{event.type} {event.person_id} {event.camera}", self._webhook.cooldown
        if not wants(self._webhook, event) or abs(when - cooling.get(kind, -cooldown)) < cooldown:
            return False
        status = self._notify(event) if self._webhook.format == "ntfy" else self._post(event)
        self._objections = self._objections + 1 if status in _OBJECTIONS else 0
        if self._objections >= _TRIES_AFTER_OBJECTION:
            log.error(
                "%s: skipped event %d, which it refuses with %d", self.name, event.seq, status
            )
            self._objections = 0
        elif not 200 <= status < 300:
            raise Undelivered(f"{urls.public(self._webhook.url)} answers {status}")
        recent = {**cooling, kind: when}.items()
        self.bookmark.cooling = {key: sent for key, sent in recent if abs(when - sent) < cooldown}
        return True

    def _request(self, url: httpx.URL, headers: dict[str, str], body: bytes) -> int:
        try:
            with self._client.stream("POST", url, headers=headers, content=body) as response:
                return response.status_code
        except httpx.HTTPError as error:  # its text may hold the URL, which may be the secret
            cause = "its certificate isn't trusted" if "CERTIFICATE" in str(error) else None
            host = urls.public(self._webhook.url)
            raise Undelivered(f"can't reach {host} ({cause or type(error).__name__})") from None

    def _post(self, event: Event) -> int:
        body = json.dumps({**event.model_dump(mode="json"), "late": is_late(event)}).encode()
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": f"{event.store}-{event.seq}",
            "Watchd-Timestamp": (stamp := str(int(time.time()))),
        }
        if secret := self._webhook.secret:
            digest = hmac.digest(secret.encode(), f"{stamp}.".encode() + body, "sha256")
            headers["Watchd-Signature"] = f"sha256={digest.hex()}"
        return self._request(self._url, headers, body)

    def _notify(self, event: Event) -> int:
        """Text goes in the query, where any name is safe; a header would take ASCII only."""
        unnamed = is_unnamed(event) and f"A visitor with no name ({event.reason})".replace("_", " ")
        title = event.person or unnamed or _HEADLINES.get(event.type, event.type)
        when = f"{event.time.astimezone():%a %H:%M}{' (delivered late)' if is_late(event) else ''}"
        words = {"title": title, "message": ", ".join(filter(None, (event.camera, when)))}
        headers = {"Authorization": f"Bearer {token}"} if (token := self._webhook.secret) else {}
        with suppress(Missing):
            picture = visits.picture(self.store, event.visit or "", "snapshot")
            url = self._url.copy_merge_params({**words, "filename": "visit.jpg"})
            # A server may take no attachments, or no more today.
            if (status := self._request(url, headers, picture)) not in _OBJECTIONS:
                return status
        return self._request(self._url.copy_merge_params(words), headers, b"")

    def close(self) -> None:
        self._client.close()
