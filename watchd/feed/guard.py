"""Binding sockets, under CURVE with listed keys where they face the network."""

import time

import zmq
from zmq.auth.thread import ThreadAuthenticator
from zmq.utils import z85

from watchd.errors import WatchdError

from .keys import Keyring, Role

__all__ = ["Guard", "bind"]


def bind(socket: zmq.Socket[bytes], endpoint: str) -> None:
    socket.ipv6 = "[" in endpoint
    for patience in (0.05, 0.15, 0.5, 0):  # ZeroMQ frees a closed socket's port in the background
        try:
            socket.bind(endpoint)
            return
        except zmq.ZMQError as error:
            cause = zmq.strerror(error.errno or 0)
            time.sleep(patience)
    raise WatchdError(f"can't listen on {endpoint}: {cause}")


class Guard:
    """Lets in the keys of one role. CURVE alone would accept any key."""

    def __init__(self, keyring: Keyring, role: Role) -> None:
        self._keyring, self._role = keyring, role
        self.context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._listed = self._names()
        self._authenticator = ThreadAuthenticator(self.context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback(credentials_provider=self)
        self._authenticator.curve_user_id = self._name  # type: ignore[method-assign,assignment]

    def _names(self) -> dict[bytes, str]:
        clients = self._keyring.clients(self._role)
        return {client.public.encode(): name for name, client in clients.items()}

    def _name(self, key: bytes) -> str:
        """Of a key in binary. It may have been removed since `callback` let it in."""
        return self._names().get(z85.encode(key), "")

    def callback(self, _domain: str, key: bytes) -> bool:
        return key in self._names()

    def socket(self, kind: int) -> zmq.Socket[bytes]:
        socket = self.context.socket(kind)
        socket.curve_secretkey = self._keyring.secret
        socket.curve_server = True
        return socket

    def close(self) -> None:
        """With its sockets."""
        self._authenticator.stop()
        self.context.destroy(0)

    def key_was_removed(self) -> bool:
        """If so the caller must reopen its sockets: keys are checked only on connecting."""
        before, self._listed = self._listed, self._names()
        return not before.keys() <= self._listed.keys()
