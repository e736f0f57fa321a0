"""How a broker's or a webhook's certificate is checked."""

import ssl
from pathlib import Path

from .failures import Undelivered

__all__ = ["client_context"]


def client_context(ca_file: Path | None) -> ssl.SSLContext:
    """Verifies the chain and the host name, against `ca_file` or else the system's authorities."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        cause = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise Undelivered(
            f"can't use the ca_file {ca_file} ({cause})",
            "put the authority's certificate there, as PEM that watchd may read",
        ) from None
    # Python 3.13 demands extensions that home-made authorities lack, Mosquitto's recipe included.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
