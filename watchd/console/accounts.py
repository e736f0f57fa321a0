"""Who may use the console. Kept apart from the store, so that a restore revives no password."""

import hashlib
import hmac
import secrets
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from watchd import paths, state_files
from watchd.errors import Damaged, Missing, WatchdError
from watchd.text import clean_name, name_key

__all__ = ["DEAD_LINK", "SESSION_SECONDS", "Accounts", "Grant", "Kind", "Role"]

Role = Literal["admin", "viewer"]
Kind = Literal["link", "session", "token"]

SESSION_SECONDS = 30 * 86400
DEAD_LINK = "this link is used or has expired: run `watchd console` again"
_LIFETIMES: dict[Kind, int] = {"link": 3600, "session": SESSION_SECONDS}  # a token has no end
_CLOCK_SLACK = 86400  # seconds that the clock may be set back without signing anyone out
_MOST_SESSIONS = 20  # for each user
_SHORTEST_PASSWORD = 8
_COST = 15  # scrypt's log2 N, stored with each hash
_REMEDY = "put back a copy, or delete it and make each user and token again with `watchd console`"


class Grant(BaseModel):
    """What a secret is good for."""

    kind: Kind
    name: str
    role: Role
    expires: float | None = None

    def is_current(self, now: float) -> bool:
        """One issued by a clock that was far ahead must not last until that date."""
        if self.expires is None:
            return True
        return 0 < self.expires - now <= _LIFETIMES.get(self.kind, 0) + _CLOCK_SLACK


class User(BaseModel):
    name: str
    role: Role
    salt: str
    cost: int
    hash: str


class _Book(BaseModel):
    """Nothing is removed for its age, since the clock may be wrong.

    It stays small all the same: a name has one link, and a limited number of sessions.
    """

    users: dict[str, User] = {}  # by name key
    grants: dict[str, Grant] = {}  # by the secret's digest

    def issue(self, kind: Kind, name: str, role: Role) -> str:
        secret, seconds = secrets.token_urlsafe(32), _LIFETIMES.get(kind)
        expires = seconds and time.time() + seconds
        self.grants[_digest(secret)] = Grant(kind=kind, name=name, role=role, expires=expires)
        return secret

    def held_by(self, name: str, *kinds: Kind) -> list[str]:
        grants = self.grants.items()
        return [d for d, g in grants if g.kind in kinds and name_key(g.name) == name_key(name)]

    def withdraw(self, digests: list[str]) -> None:
        for digest in digests:
            self.grants.pop(digest, None)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _hash(password: str, salt: str, cost: int) -> str:
    typed = unicodedata.normalize("NFC", password).encode(errors="replace")
    return hashlib.scrypt(typed, salt=salt.encode(), n=1 << cost, r=8, p=3, maxmem=1 << 30).hex()


class Accounts:
    """Read from disk at each use, so that a change from the command line holds at once."""

    def __init__(self, state: Path) -> None:
        self._path = state / "accounts.json"

    def _read(self) -> _Book:
        try:
            return state_files.load(self._path, _Book, _REMEDY) or _Book()
        except OSError as error:
            raise Damaged(
                f"can't read {self._path} ({error.strerror}): check its owner and mode"
            ) from None

    def fault(self) -> str:
        """Why nobody can get in, with the remedy. Empty if all is well."""
        try:
            self._read()
        except Damaged as error:
            return str(error)
        return ""

    @contextmanager
    def _changing(self) -> Iterator[_Book]:
        with paths.locked(self._path.parent):
            yield (book := self._read())
            paths.write_private(self._path, book.model_dump_json().encode())

    def look_up(self, secret: str, kind: Kind) -> Grant | None:
        grant = self._read().grants.get(_digest(secret))
        return grant if grant and grant.kind == kind and grant.is_current(time.time()) else None

    def listing(self) -> list[tuple[str, str, Role]]:
        """The kind, name and role of each user, token and unused link."""
        book = self._read()
        users = [("user", user.name, user.role) for user in book.users.values()]
        return users + [
            (g.kind, g.name, g.role) for g in book.grants.values() if g.kind != "session"
        ]

    def invite(self, name: str, role: Role | None) -> str:
        """The secret of a link that sets a password. Without `role`, the last one given stands.

        A demotion holds at once. A promotion waits for the link, so the old password gains nothing.
        """
        name = clean_name(name)
        with self._changing() as book:
            user, unused = book.users.get(name_key(name)), book.held_by(name, "link")
            if known := book.grants[unused[0]] if unused else user:
                name, role = known.name, role or known.role
            role = role or ("admin" if name_key(name) == "admin" else "viewer")
            if user and (user.role, role) == ("admin", "viewer"):
                user.role = role
                book.withdraw(book.held_by(name, "session"))
            book.withdraw(unused)
            return book.issue("link", name, role)

    def accept(self, link: str, password: str) -> tuple[str, str] | None:
        """Set the password and end the user's other sessions. Gives the name and a new session."""
        if self.look_up(link, "link") is None:
            return None
        if len(password) < _SHORTEST_PASSWORD:
            raise WatchdError(f"a password needs at least {_SHORTEST_PASSWORD} characters")
        hashed = _hash(password, salt := secrets.token_hex(16), _COST)
        with self._changing() as book:
            if (grant := book.grants.get(_digest(link))) is None:
                return None
            book.withdraw(book.held_by(grant.name, "link", "session"))
            book.users[name_key(grant.name)] = User(
                name=grant.name, role=grant.role, salt=salt, cost=_COST, hash=hashed
            )
            return grant.name, book.issue("session", grant.name, grant.role)

    def sign_in(self, name: str, password: str) -> str | None:
        user = self._read().users.get(name_key(name))
        # Hashed even for an unknown name, so that the time taken doesn't tell who exists.
        hashed = _hash(password, user.salt if user else "", user.cost if user else _COST)
        if user is None or not hmac.compare_digest(hashed, user.hash):
            return None
        with self._changing() as book:
            if book.users.get(name_key(name)) != user:
                return None
            book.withdraw(book.held_by(name, "session")[: 1 - _MOST_SESSIONS])
            return book.issue("session", user.name, user.role)

    def sign_out(self, session: str) -> None:
        with self._changing() as book:
            book.withdraw([_digest(session)])

    def add_token(self, name: str, role: Role) -> str:
        name = clean_name(name)
        with self._changing() as book:
            if book.held_by(name, "token"):
                raise WatchdError(f"there is a token named {name!r} already")
            return book.issue("token", name, role)

    def revoke(self, name: str) -> None:
        with self._changing() as book:
            held = book.held_by(name, "link", "session", "token")
            if book.users.pop(name_key(name), None) is None and not held:
                raise Missing(f"there is no user or token named {name!r}")
            book.withdraw(held)
