"""The console process."""

import asyncio
import errno
import logging
import os
import signal
import socket
import time
from typing import Any

import uvicorn

from watchd import paths
from watchd.child import Child
from watchd.troubles import Trouble

from .accounts import Accounts
from .app import create_app

__all__ = ["main"]

log = logging.getLogger(__name__)

_WRONG_HOST = "set console.host to a name or address of this machine"


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, tuple[Any, ...]]:
    """The host's IPv4 address if it has one, else its IPv6 address."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return family, address


def _listen(child: Child, config: uvicorn.Config) -> socket.socket | None:
    """Keeps trying: the daemon runs on without its console, and says so."""
    console = child.orders.config.console
    trouble = Trouble(child.orders.state, "console", "console")
    while not child.stopping:
        remedy = "check console.certificate and console.key"
        try:
            if not config.loaded:
                config.load()
            remedy = _WRONG_HOST
            family, address = _resolve(console.host, console.port)
            remedy = "free the port, or set console.port"
            listener = socket.create_server(address, family=family)
        except OSError as error:
            remedy = _WRONG_HOST if error.errno == errno.EADDRNOTAVAIL else remedy
            cause = str(error.strerror).partition(" (")[0]
            trouble.set(f"can't serve {console.host}:{console.port} ({cause}): {remedy}")
            child.beat()
            time.sleep(0.5)
        else:
            trouble.set("")
            return listener
    return None


async def _serve(child: Child, server: uvicorn.Server, listener: socket.socket) -> None:
    config = server.config
    server.lifespan = config.lifespan_class(config)
    await server.startup([listener])
    accounts = Accounts(child.orders.state)
    trouble = Trouble(child.orders.state, "console", "accounts")
    while not child.stopping:  # uvicorn's own loop would wake ten times a second
        trouble.set(accounts.fault())
        child.beat()
        await asyncio.sleep(1)


def main(child: Child) -> None:
    os.nice(5)  # cameras come first
    console = child.orders.config.console
    config = uvicorn.Config(
        create_app(lambda: child.orders),
        ssl_certfile=console.certificate,
        ssl_keyfile=console.key,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=500,
    )
    if listener := _listen(child, config):
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # it holds nothing that needs finishing
        paths.write_private(child.orders.state / paths.CONSOLE_ADDRESS, console.address.encode())
        log.info("the console is at %s; `watchd console` gives a link to sign in", console.address)
        asyncio.new_event_loop().run_until_complete(_serve(child, uvicorn.Server(config), listener))


if __name__ == "__main__":
    Child.run(main)
