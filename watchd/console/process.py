"""The console process."""

import asyncio
import logging
import os
import signal
import socket
import time

import uvicorn

from watchd import paths
from watchd.child import Child
from watchd.troubles import Trouble

from .app import create_app

__all__ = ["main"]

log = logging.getLogger(__name__)


def _listen(child: Child, config: uvicorn.Config) -> socket.socket | None:
    """Keeps trying: the daemon runs on without its console, and says so."""
    console = child.orders.config.console
    trouble = Trouble(child.orders.state, "console", "console")
    family = socket.AF_INET6 if ":" in console.host else socket.AF_INET
    while not child.stopping:
        remedy = "check console.certificate and console.key"
        try:
            if not config.loaded:
                config.load()
            remedy = "free the port, or set console.port"
            listener = socket.create_server((console.host, console.port), family=family)
        except OSError as error:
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
    while not child.stopping:  # uvicorn's own loop would wake ten times a second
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
