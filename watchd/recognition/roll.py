"""Which machine speaks for which camera, and what each is asked to do."""

from collections.abc import Collection

from watchd.config import Config, Layout
from watchd.feed.keys import Keyring
from watchd.messages import BRIEFING, Message, Placed, Sighting, Wishes
from watchd.store import layouts
from watchd.store.database import Store
from watchd.zones import ZoneMap

__all__ = ["Roll"]


class Roll:
    def __init__(self, store: Store, keyring: Keyring) -> None:
        self._store, self._keyring = store, keyring
        self.owners: dict[str, str | None] = {}  # the node of each camera; None for this machine
        self._drawn: dict[str, Layout] = {}
        self._previewed: set[str] = set()
        self._common = Wishes()
        self._version: tuple[int, int] | None = None
        self._basis: object = None  # what the briefings were made from
        self._briefings: dict[str | None, bytes] = {}

    def read_zones(self) -> None:
        version = self._store.inode, self._store.value("PRAGMA data_version")
        if self._version != version:
            self._version, self._drawn = version, layouts.drawn(self._store)

    def refresh(self, config: Config, previewed: Collection[str], every_look: bool) -> bool:
        """True if any briefing may have changed."""
        nodes = self._keyring.clients("node") if config.hub else {}
        remote = {camera: node for node, key in nodes.items() for camera in key.cameras}
        self.owners = {**remote, **dict.fromkeys(config.cameras)}
        self._previewed = set(previewed)
        clips = config.storage.clips and config.storage.picture_days > 0
        self._common = Wishes(clips=clips, every_look=every_look)
        basis = self.owners, self._drawn, self._previewed, self._common
        if changed := basis != self._basis:
            self._basis, self._briefings = basis, {}
        return changed

    def allows(self, node: str | None, camera: str) -> bool:
        """A camera just taken out of this machine's config may still end its visits."""
        return self.owners.get(camera) == node

    def zoned(self, message: Message) -> Message | None:
        """Under the drawn zones, if its camera may not have known them. None if it is ignored."""
        if not isinstance(message, Placed) or message.unchecked is None:
            return message
        layout = message.unchecked.under(self._drawn.get(message.camera, Layout()))
        place = ZoneMap(layout).place(*message.centre, (1, 1))
        if place and isinstance(message, Sighting):
            return message.model_copy(update=place._asdict())
        return message if place else None

    def briefing(self, node: str | None) -> bytes:
        if node not in self._briefings:
            wishes = {
                camera: Wishes(
                    layout=self._drawn.get(camera, Layout()),
                    preview=camera in self._previewed,
                    clips=self._common.clips,
                    every_look=self._common.every_look,
                )
                for camera, owner in self.owners.items()
                if owner == node
            }
            self._briefings[node] = BRIEFING.dump_json(wishes)
        return self._briefings[node]
