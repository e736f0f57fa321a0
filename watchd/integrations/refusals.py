"""Tells an event that a receiver will never take from a receiver that takes nothing for now.

Only a later event can: if that is taken and this one is still refused, this one is at fault.
"""

from collections.abc import Iterable

from .failures import Refused
from .pending import Pending

__all__ = ["Refusals"]

_TRIES_IF_BLAMED, _TRIES_OTHERWISE = 3, 10
_NEW_PROBES, _REPEATED_PROBES = 20, 3  # later events offered after one try


class Refusals:
    """For one store's numbering."""

    def __init__(self, store: str) -> None:
        self.store = store
        self.taken: set[int] = set()  # ahead of their turn
        self._seq = self._tries = self._probed = 0
        self._proof: tuple[int, int] | None = None  # the seq and the try at which one was taken

    def count(self, seq: int) -> None:
        self._seq, self._tries = seq, self._tries + 1 if seq == self._seq else 1
        self.taken = {later for later in self.taken if later > seq}

    def note_taken(self, seq: int) -> None:
        self.taken.add(seq)
        self._proof = self._seq, self._tries

    def doubt(self) -> None:
        """The receiver has changed its behaviour, so what it took before proves nothing."""
        self._proof = None

    def is_hopeless(self, refusal: Refused) -> bool:
        """Without the receiver's word it may merely be flaky, so it gets a few more tries."""
        if not (self._proof and self.taken):
            return False
        seq, tries = self._proof
        return refusal.blamed or (seq == self._seq and self._tries >= tries + _TRIES_IF_BLAMED)

    def is_persistent(self, refusal: Refused) -> bool:
        """Whether it is time to offer later events."""
        proven = self._proof and self._proof[0] == self._seq
        enough = _TRIES_IF_BLAMED if refusal.blamed else _TRIES_OTHERWISE
        return not proven and self._tries >= enough

    def probes(self, later: Iterable[Pending]) -> Iterable[Pending]:
        """Those never offered, or else the first few again."""
        first: list[Pending] = []
        new = 0
        for pending in later:
            if pending.event.seq > self._probed:
                self._probed, new = pending.event.seq, new + 1
                yield pending
                if new == _NEW_PROBES:
                    return
            elif len(first) < _REPEATED_PROBES:
                first.append(pending)
        if not new:
            yield from first
