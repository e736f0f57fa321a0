"""Requests to a webhook's URL. Its path and query may be the secret, so no error shows them."""

import hmac
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from watchd import __version__, urls
from watchd.config import Webhook

from .failures import Refused, Undelivered, unreachable
from .pending import Pending
from .tls import client_context

__all__ = ["Endpoint", "retry_after"]

_LONGEST_RETRY_AFTER = 3600.0
_OBJECTIONS = (400, 413, 414, 415, 422)  # to the request itself
_MAYBE_OBJECTIONS = (403, 409, 500)  # a firewall's rule, or a bug that one event trips
_BAD_LOGIN, _DOWN = (401, 407), (502, 503, 504)


def _date(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        if parts := parsedate_tz(text):
            return float(mktime_tz(parts))
    return None


def retry_after(headers: Mapping[str, str]) -> float:
    """Seconds, or 0. A date counts from the server's own, since either clock may be wrong."""
    value = headers.get("Retry-After", "").strip()
    if value.isdecimal():
        seconds = float(value)
    elif date := _date(value):
        seconds = date - (_date(headers.get("Date", "")) or time.time())
    else:
        return 0
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER)


def _remedy(status: int) -> str:
    if status in (*_BAD_LOGIN, 403):
        return "check the `secret` or login, and what it is allowed"
    if 300 <= status < 400:
        return "set `url` to where it redirects"
    if status == 429:
        return "send less, with `cooldown` or a filter"
    return "check the `url`" if status in (404, 405, 410) else "look in the receiver's log"


class Endpoint:
    def __init__(self, webhook: Webhook) -> None:
        self._webhook = webhook
        self._client: httpx.Client | None = None
        try:
            self._url = httpx.URL(urls.with_login(webhook.url, None, None))
        except (httpx.InvalidURL, UnicodeError):
            raise Undelivered("its `url` isn't valid", "write it as https://HOST/PATH") from None
        self.address = f"{self._url.scheme}://{self._url.netloc.decode()}"
        token = webhook.secret if webhook.format == "ntfy" else None
        self._login = {"Authorization": f"Bearer {token}"} if token else {}

    def open(self) -> httpx.Client:
        if self._client is None:
            self._client = httpx.Client(
                timeout=self._webhook.timeout,
                verify=client_context(self._webhook.ca_file),
                headers={"User-Agent": f"watchd/{__version__}", **self._login},
            )
        return self._client

    def close(self) -> None:
        if self._client:
            self._client.close()
        self._client = None

    def _request(self, method: str, url: httpx.URL, **options: Any) -> httpx.Response:
        try:
            with self.open().stream(method, url, **options) as response:
                return response
        except (httpx.HTTPError, UnicodeError) as error:
            self.close()  # so that a renewed `ca_file` is read
            raise unreachable(self.address, error) from None

    def _failure(self, response: httpx.Response) -> Undelivered:
        status, wait = response.status_code, retry_after(response.headers)
        cause = f"{self.address} answers {status}"
        if not wait and status in (*_OBJECTIONS, *_MAYBE_OBJECTIONS):
            return Refused(cause, _remedy(status), blamed=status in _OBJECTIONS)
        return Undelivered(cause, _remedy(status), wait)

    def knock(self) -> None:
        """Try the connection and any login, and trigger nothing."""
        has_login = self._login or self._url.userinfo
        # `*` asks about the server as a whole: some receivers act on any request for their path.
        target = {} if has_login else {"target": b"*"}
        response = self._request("OPTIONS", self._url, extensions=target)
        if has_login and response.status_code in (*_BAD_LOGIN, *_DOWN):
            raise self._failure(response)

    def post(
        self, body: bytes, headers: Mapping[str, str] = {}, query: Mapping[str, str] = {}
    ) -> None:
        url = self._url.copy_merge_params(query) if query else self._url
        response = self._request("POST", url, headers=headers, content=body)
        if not response.is_success:
            raise self._failure(response)

    def post_event(self, pending: Pending) -> None:
        body, stamp = pending.body(), str(int(time.time()))
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": f"{pending.event.store}-{pending.event.seq}",
            "Watchd-Timestamp": stamp,
        }
        if secret := self._webhook.secret:
            digest = hmac.digest(secret.encode(), f"{stamp}.".encode() + body, "sha256")
            headers["Watchd-Signature"] = f"sha256={digest.hex()}"
        self.post(body, headers)
