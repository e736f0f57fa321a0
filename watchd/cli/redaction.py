"""Keeps a URL's secrets out of the output and the process list, wherever the URL was typed."""

import io
import os
import re
import sys
from typing import TextIO

from watchd import logs, urls

__all__ = ["hide_address", "hide_arguments"]


class _Redacted(io.TextIOWrapper):
    """Replaces whole addresses and never a bare password, which may be an ordinary word."""

    def __init__(self, stream: TextIO) -> None:
        stream.flush()
        super().__init__(stream.buffer, stream.encoding, stream.errors, line_buffering=True)
        self._stream = stream  # its end would close the buffer

    def write(self, text: str) -> int:
        return super().write(logs.scrub_urls(text))


def hide_address(address: str) -> str:
    """If it is a URL, print no more than its host from now on. Gives what is printed."""
    if urls.kind_of(address) != "network" or os.path.exists(address):
        return address
    if (shown := urls.public(address)) != address:
        if not isinstance(sys.stderr, _Redacted):
            sys.stdout, sys.stderr = _Redacted(sys.stdout), _Redacted(sys.stderr)
        logs.hide_url(address)
    return shown


def _hide_word(word: str) -> str:
    option = re.match(r"--[\w-]+=|-[A-Za-z]|", word)  # as in --config=URL and -cURL
    assert option
    return option[0] + hide_address(word[option.end() :])


def hide_arguments() -> None:
    shown = [_hide_word(word) for word in sys.argv[1:]]
    if shown != sys.argv[1:]:
        os.environ["SPT_NOENV"] = "1"
        from setproctitle import setproctitle

        setproctitle(" ".join(["watchd", *shown]).encode(errors="replace").decode())
