"""Camera addresses, and the secrets that they hold."""

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from .errors import WatchdError

__all__ = [
    "Kind",
    "check_path",
    "check_source",
    "is_url",
    "kind_of",
    "public",
    "redact",
    "secrets_in",
    "split_login",
    "with_login",
]

Kind = Literal["file", "device", "network"]
_SCHEMES = ("rtsp", "rtsps", "http", "https")
# People type passwords unencoded, so one runs to the last "@", unless it is a port and a path.
_LOGIN = re.compile(
    r"(?P<scheme>[^:/]*:/*)(?P<user>[^:/]*)(?::(?!\d+/[^@]*[/?])(?P<password>.*))?@", re.S
)
_SECRET_KEY = "pass|pwd|token|key"
_URL = re.compile(
    r"\w://"
    r"|\b(rtsp|http)s?(:/|;?//|%3A%2F)"  # as a path collapses it, mistyped or encoded
    r"|(^|/)[a-z][\w+.-]+:/[^/]*:.*@"  # another scheme, collapsed
    r"|^(//|[a-z])[^\s/:]*:\S+@[\w-]+[.:/]\w"  # a login and a host, with no scheme
    rf"|[?&]\w*({_SECRET_KEY})\w*=",
    re.I | re.S,
)
_SCHEME = re.compile(r"\s*(?:([\w+.-]+)://+|((?:rtsp|http)s?)(?::/*|;?/+)|([\w+.-]+):/)", re.I)
_HOST = re.compile(r"(\[[\w:.%]*\]|[\w.*-]*)(:\d{1,5}(?![^/?#]))?")


def is_url(text: str) -> bool:
    """Whether text that should be something else, such as a name or a path, holds a URL."""
    return bool(_URL.search(text))


def check_path(path: str) -> None:
    if is_url(path) and not os.path.exists(path):
        raise WatchdError(f"{public(path)} is a URL, where a file or folder was expected")


def kind_of(source: str) -> Kind:
    if source.startswith("/dev/") or (source.isdecimal() and not Path(source).is_file()):
        return "device"
    looks_like_url = (
        is_url(source) or "://" in source or re.match(r"(rtsp|http)s?:|[^/]*:.*@", source, re.I)
    )
    return "network" if looks_like_url else "file"


def split_login(url: str) -> tuple[str, str, str]:
    """The URL without its login, the user and the password."""
    found = _LOGIN.match(url)
    if not found:
        return url, "", ""
    bare = found["scheme"] + url[found.end() :]
    return bare, unquote(found["user"]), unquote(found["password"] or "")


def public(source: str) -> str:
    """What may be shown. Some cameras take their password in the path or query, so both go."""
    if kind_of(source) != "network":
        return source
    found = _SCHEME.match(source)
    scheme = f"{found[found.lastindex or 0]}://" if found else ""
    rest = source[found.end() :] if found else source.lstrip("/")
    # Where "@" follows a "/" or "?", it may end a login or be part of a secret in the query.
    doubtful = "@" in rest and bool(re.match(r"[^/:@]*(:\d+)?[/?]", rest))
    host = _HOST.match(rest if doubtful else _after_login(rest))
    assert host
    return scheme + (host[1] if doubtful else host[0])


def _after_login(rest: str) -> str:
    query = re.search(r"(?<=@)[^@]*[?&]\w+=", rest)
    if query and "@" in rest[query.end() :]:
        return ""  # either side of that "@" may be a password
    return rest.rpartition("@")[2]


def redact(text: str) -> str:
    """Any text, without the logins and the queries of the URLs in it."""
    text = re.sub(r"(?<=\w:/)(/?)[^\s/:]*:\S*@", r"\1", text)
    return re.sub(r"(\w:/[^\s?]*)\?[^\s'\"]+", r"\1", text)


def secrets_in(source: str) -> set[str]:
    if kind_of(source) != "network":
        return set()
    bare, _, password = split_login(source)
    query = parse_qsl(bare.partition("?")[2])
    return {
        password,
        *(value for key, value in query if re.search(_SECRET_KEY, key, re.I)),
    } - {""}


def check_source(source: str) -> None:
    if not source.strip():
        raise WatchdError("a camera's address can't be empty")
    if kind_of(source) != "network":
        return
    try:
        parts = urlsplit(split_login(source)[0])
        valid = bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise WatchdError(f"bad URL for {public(source)!r}: write it as rtsp://HOST:PORT/PATH")
    if parts.scheme not in _SCHEMES:
        raise WatchdError(f"unknown scheme {parts.scheme!r} in the URL: use {', '.join(_SCHEMES)}")


def with_login(url: str, username: str | None, password: str | None) -> str:
    """The URL as FFmpeg needs it, with its login percent-encoded exactly once."""
    bare, typed_user, typed_password = split_login(url)
    scheme, _, rest = bare.partition("://")
    username, password = username or typed_user, password or typed_password
    login = (
        f"{quote(username, safe='')}:{quote(password, safe='')}@" if username or password else ""
    )
    return f"{scheme.lower()}://{login}{rest}"
