"""Names of people and cameras, which may be any printable text."""

import hashlib
import re
import unicodedata

from . import urls
from .errors import WatchdError

__all__ = ["MAX_NAME", "clean_name", "fold", "name_key", "slug", "tidy_name"]

MAX_NAME = 200


def tidy_name(name: str) -> str:
    """One spelling for a name however it was typed: composed, with single spaces."""
    if len(name) > MAX_NAME:
        raise WatchdError(f"a name can have at most {MAX_NAME} characters, not {len(name)}")
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not name:
        raise WatchdError("a name can't be empty")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise WatchdError(f"the name {name!r} holds a character that isn't printable text")
    return name


def clean_name(name: str) -> str:
    """A name to be stored. It is shown everywhere, so a URL would give its password away."""
    if len(name) <= MAX_NAME and urls.is_url(name):  # a longer one is refused unread
        raise WatchdError(f"{urls.public(name)} is a URL, where a name was expected")
    return tidy_name(name)


def fold(text: str) -> str:
    """One spelling for any case, spacing and composition, even of text that is no valid name."""
    return unicodedata.normalize("NFC", " ".join(text.casefold().split()))


def name_key(name: str) -> str:
    """Names that differ only in case belong to one person."""
    return fold(tidy_name(name))


def slug(name: str) -> str:
    """ASCII that is safe in a topic or a path, and differs for different names."""
    if re.fullmatch(r"[a-z0-9-]{1,40}", name):
        return name
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    readable = re.sub(r"[^a-z0-9]+", "-", letters).strip("-")[:28]
    return f"{readable or 'x'}_{hashlib.sha256(name.encode()).hexdigest()[:10]}"
