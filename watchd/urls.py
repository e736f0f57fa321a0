"""Camera addresses, and the secrets that they hold."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from .errors import WatchdError

__all__ = ["Kind", "check_source", "kind_of", "public", "secrets_in", "split_login", "with_login"]

Kind = Literal["file", "device", "network"]
_SCHEMES = ("rtsp", "rtsps", "http", "https")
# People type passwords unencoded, so one runs to the last "@", unless it is a port and a path.
_LOGIN = re.compile(
    r"(?P<scheme>[^:/]*:/*)(?P<user>[^:/]*)(?::(?!\d+/[^@]*[/?])(?P<password>.*))?@", re.S
)


def kind_of(source: str) -> Kind:
    if source.startswith("/dev/") or (source.isdecimal() and not Path(source).is_file()):
        return "device"
    looks_like_url = "://" in source or re.match(r"(rtsp|http)s?:|[^/]*:.*@", source, re.I)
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
    found = re.match(r"([\w+.-]+://)?(?:.*@)?([^/?#]*)", split_login(source)[0], re.S)
    assert found
    return (
        (found[1] or "") + found[2] if "://" in source else source.rpartition("@")[2].split("/")[0]
    )


def secrets_in(source: str) -> set[str]:
    if kind_of(source) != "network":
        return set()
    bare, _, password = split_login(source)
    query = parse_qsl(bare.partition("?")[2])
    return {
        password,
        *(value for key, value in query if re.search("pass|pwd|token|key", key, re.I)),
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
