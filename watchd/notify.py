"""systemd's notification protocol: one datagram a message."""

import logging
import os
import socket

__all__ = ["notify"]

log = logging.getLogger(__name__)


def notify(*lines: str) -> None:
    """Does nothing outside a `Type=notify` service."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    message = "\n".join(" ".join(line.split()) for line in lines).encode()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        try:
            channel.sendto(
                message, socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address
            )
        except OSError as error:
            log.debug("can't notify systemd: %s", error.strerror)
