"""Signing in and out."""

import threading
import time
from collections import deque

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from watchd.config import Console
from watchd.text import name_key

from .accounts import DEAD_LINK, SESSION_SECONDS, Accounts, Grant
from .context import TheOrders
from .gate import cookie_name

__all__ = ["Attempts", "router"]

router = APIRouter(tags=["Session"])

_WINDOW = 300.0
_FROM_ONE_ADDRESS, _ON_ONE_NAME = 20, 50  # failures in the window
_ON_BOTH = 5


class Attempts:
    """A guesser at one address is stopped early, and can't lock the user out from another."""

    def __init__(self) -> None:
        self._failures: deque[tuple[float, str, str]] = deque()
        self.turn = threading.Lock()  # one hash at a time bounds both the guesses and the memory

    def check(self, address: str, name: str) -> None:
        while self._failures and self._failures[0][0] < time.monotonic() - _WINDOW:
            self._failures.popleft()
        alike = [(failed[1] == address, failed[2] == name) for failed in self._failures]
        if (
            alike.count((True, True)) >= _ON_BOTH
            or sum(same for same, _ in alike) >= _FROM_ONE_ADDRESS
            or sum(same for _, same in alike) >= _ON_ONE_NAME
        ):
            retry = {"Retry-After": str(int(_WINDOW))}
            raise HTTPException(429, "too many attempts: wait five minutes", retry)

    def failed(self, address: str, name: str) -> None:
        self._failures.append((time.monotonic(), address, name))

    def forgive(self, name: str) -> None:
        """Guesses at other names still count, or any user's link would renew a guesser's quota."""
        self._failures = deque(failure for failure in self._failures if failure[2] != name)


class Credentials(BaseModel):
    name: str
    password: str = Field(max_length=1000)


class NewPassword(BaseModel):
    link: str
    password: str = Field(max_length=1000)


def _address(request: Request, console: Console) -> str:
    peer = request.client.host if request.client else ""
    forwarded = ",".join(request.headers.getlist("x-forwarded-for")).rpartition(",")[2].strip()
    return forwarded if forwarded and peer == str(console.proxy) else peer


def _remember(response: Response, console: Console, session: str) -> None:
    response.set_cookie(
        cookie_name(console),
        session,
        max_age=SESSION_SECONDS,
        secure=console.address.startswith("https:"),
        httponly=True,
        samesite="strict",
    )


@router.get("/session")
async def who_am_i(request: Request) -> Grant:
    """The caller's name and role. With `Authorization: Link SECRET`, those of that link."""
    grant: Grant = request.state.grant
    return grant


@router.post("/session", status_code=204)
def sign_in(given: Credentials, request: Request, response: Response, orders: TheOrders) -> None:
    """For browsers. Programs send a token instead."""
    attempts: Attempts = request.app.state.attempts
    who = _address(request, orders.config.console), name_key(given.name)
    with attempts.turn:
        attempts.check(*who)
        if (session := Accounts(orders.state).sign_in(given.name, given.password)) is None:
            attempts.failed(*who)
            raise HTTPException(401, "wrong name or password")
    _remember(response, orders.config.console, session)


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response, orders: TheOrders) -> None:
    name = cookie_name(orders.config.console)
    Accounts(orders.state).sign_out(request.cookies.get(name, ""))
    response.delete_cookie(name)


@router.post("/password", status_code=204)
def set_password(
    given: NewPassword, request: Request, response: Response, orders: TheOrders
) -> None:
    """Redeem a link from `watchd console`. It lifts the limit on that user's sign-ins."""
    if (accepted := Accounts(orders.state).accept(given.link, given.password)) is None:
        raise HTTPException(401, DEAD_LINK)
    name, session = accepted
    attempts: Attempts = request.app.state.attempts
    with attempts.turn:
        attempts.forgive(name_key(name))
    _remember(response, orders.config.console, session)
