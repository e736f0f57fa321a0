"""Webhooks: signed JSON, or a notification with a picture through ntfy."""

from collections.abc import Iterator, Sequence

from watchd.config import Webhook
from watchd.errors import Missing
from watchd.store import visits

from . import filters, ntfy
from .backlog import Backlog
from .cooldown import Cooldown
from .endpoint import Endpoint
from .failures import Refused
from .outlet import Outlet
from .pending import Pending
from .report import Report

__all__ = ["WebhookOutlet"]


class WebhookOutlet(Outlet):
    def __init__(self, webhook: Webhook, backlog: Backlog, report: Report) -> None:
        super().__init__(backlog)
        self._webhook, self._endpoint, self._report = webhook, Endpoint(webhook), report
        self._cooldown = Cooldown(webhook.cooldown, backlog.bookmark)
        self.summarises = webhook.format == "ntfy"

    def tend(self) -> None:
        self._endpoint.open()  # a bad `ca_file` shows before an event needs it

    def due(self) -> Iterator[Pending]:
        listed = filters.listed_ids(self._webhook, self.backlog.store)
        wanted = self.backlog.read(lambda event: filters.wants(self._webhook, event, listed))
        return self._cooldown.thin(wanted)

    def send(self, batch: Sequence[Pending]) -> None:
        if self._webhook.format == "json":
            self._endpoint.post_event(batch[0])
        elif len(batch) > 1:
            self._endpoint.post(b"", query=ntfy.summary(batch))
        else:
            self._notify(batch[0])
        for pending in batch:
            self._cooldown.start(pending)

    def _notify(self, pending: Pending) -> None:
        words = ntfy.notification(pending)
        try:
            picture = visits.picture(self.backlog.store, pending.event.visit or "", "snapshot")
            self._endpoint.post(picture, query={**words, "filename": "visit.jpg"})
        except Missing:
            self._endpoint.post(b"", query=words)
        except Refused as refusal:  # a server may take no attachments, or no more today
            self._endpoint.post(b"", query=words)
            self._report.notice(
                "pictures",
                f"{refusal.cause} to a picture, so it was left out:"
                " check ntfy's `attachment-cache-dir`, `base-url` and attachment limits",
            )
        else:
            self._report.set("pictures")

    def close(self) -> None:
        self._endpoint.close()
