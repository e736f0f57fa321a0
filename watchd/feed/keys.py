"""CURVE keys: the daemon's own, and the list of clients that it lets in."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import zmq
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from watchd import paths, state_files
from watchd.errors import Damaged, WatchdError
from watchd.text import clean_name, tidy_name

__all__ = ["Keyring", "Role", "use_key"]

Role = Literal["reader", "node"]


class Client(BaseModel):
    public: str
    role: Role
    cameras: list[str] = []  # that a node may speak for


class _Ring(BaseModel):
    public: str
    secret: str = Field(repr=False, min_length=40, max_length=40)
    clients: dict[str, Client] = {}


def _new_pair() -> dict[str, str]:
    public, secret = zmq.curve_keypair()
    return {"public": public.decode(), "secret": secret.decode()}


class Keyring:
    """Read from disk at each use, so a change needs no restart."""

    def __init__(self, state: Path) -> None:
        self._path = state / "keys.json"
        self._known: _Ring | None = None
        self.trouble: str | None = None

    def _read(self) -> _Ring:
        remedy = "put a copy in its place, or remove it, add each key again and restart"
        return state_files.load(self._path, _Ring, remedy) or _Ring.model_validate(_new_pair())

    def _latest(self) -> _Ring:
        """A daemon goes on with the keys that it last read, and says so."""
        try:
            self._known, self.trouble = self._read(), None
        except Damaged as error:
            if self._known is None:
                raise
            self.trouble = str(error)
        return self._known

    @property
    def secret(self) -> bytes:
        """Made on first use and kept, so that keys added later fit a socket already open."""
        with paths.locked(self._path.parent):
            ring = self._latest()
            if not self._path.exists():
                paths.write_private(self._path, ring.model_dump_json().encode())
        return ring.secret.encode()

    def clients(self, role: Role | None = None) -> dict[str, Client]:
        clients = self._latest().clients
        return {name: client for name, client in clients.items() if role in (None, client.role)}

    def add(self, name: str, key_file: Path, cameras: Sequence[str] = ()) -> None:
        """List a reader, or with `cameras` a node, and write its file. The daemon keeps no copy."""
        name, cameras = clean_name(name), [clean_name(camera) for camera in cameras]
        with paths.locked(self._path.parent):
            ring, pair = self._read(), _new_pair()
            if name in ring.clients:
                raise WatchdError(f"there is a key named {name!r} already")
            for other, client in ring.clients.items():
                if taken := set(cameras) & set(client.cameras):
                    raise WatchdError(f"the camera {min(taken)!r} belongs to the node {other!r}")
            with open(os.open(key_file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                json.dump({**pair, "server": ring.public}, file)
            ring.clients[name] = Client(
                public=pair["public"], role="node" if cameras else "reader", cameras=cameras
            )
            paths.write_private(self._path, ring.model_dump_json().encode())

    def remove(self, name: str) -> None:
        with paths.locked(self._path.parent):
            ring = self._read()
            if ring.clients.pop(tidy_name(name), None) is None:
                raise WatchdError(f"there is no key named {name!r}")
            paths.write_private(self._path, ring.model_dump_json().encode())


def use_key(socket: zmq.Socket[bytes], key_file: Path) -> None:
    """Make a client socket speak CURVE with the keys from `watchd keys add`."""
    try:
        keys = TypeAdapter(dict[str, bytes]).validate_json(key_file.read_text("utf-8-sig"))
        socket.curve_serverkey = keys["server"]
        socket.curve_publickey, socket.curve_secretkey = keys["public"], keys["secret"]
    except OSError as error:
        raise WatchdError(f"can't read the key {key_file}: {error.strerror}") from None
    except (ValidationError, UnicodeError, KeyError, zmq.ZMQError):
        raise WatchdError(f"{key_file} is not a key from `watchd keys add`") from None
