"""What a capture process and the recogniser tell each other. Raw video never travels.

Times are the sender's uptime, so that no setting of its clock can disturb them.
"""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from .config import Direction, Layout
from .config.section import Name
from .events import Box, Reason
from .health import CameraHealth

__all__ = [
    "BRIEFING",
    "MAX_CLIP",
    "MAX_MESSAGE",
    "ClipPart",
    "Departure",
    "Envelope",
    "Look",
    "Marker",
    "Message",
    "Placed",
    "Preview",
    "Pulse",
    "Sighting",
    "Unexplained",
    "Wishes",
]

MAX_MESSAGE = 8 << 20  # bytes
MAX_CLIP = 30 << 20

Uptime = Annotated[float, Field(gt=-1e11, lt=1e11)]
VisitId = Annotated[str, Field(pattern=r"^[0-9A-Z]{26}$")]


class _Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, ser_json_bytes="base64", val_json_bytes="base64", allow_inf_nan=False
    )


class Look(_Model):
    """One aligned crop of a face."""

    crop: bytes  # JPEG
    quality: float = Field(ge=0, le=1)
    usable: bool  # whether it is worth describing
    fault: Reason | None  # what most stands in the way of a name
    box: Box
    position: float

    def outshines(self, best: "Look | None") -> bool:
        """By a margin: a face is largest just as it passes behind something, or out of view."""
        return best is None or (self.usable, self.quality) > (best.usable, 1.06 * best.quality)


class _FromCamera(_Model):
    camera: Name
    time: Uptime

    def shifted(self, seconds: float) -> Self:
        """On another machine's clock, or another boot's."""
        return self.model_copy(update={"time": self.time + seconds})


class Placed(_FromCamera):
    """What zones apply to."""

    centre: tuple[float, float] = (0.5, 0.5)  # in shares of the picture
    # The camera's own zones, if those drawn in the console may have changed unknown to it.
    unchecked: Layout | None = None


class Sighting(Placed):
    kind: Literal["sighting"] = "sighting"
    track: VisitId
    stretch: int = Field(ge=0)  # rises when the tracker lost the face and may have found another
    was_hidden: bool = True  # before this stretch; otherwise only its looks changed
    company: list[VisitId] = []  # the other tracks in this frame
    look: Look
    zone: Name | None = None
    direction: Direction | None = None
    snapshot: bytes | None = None


class Departure(_FromCamera):
    kind: Literal["departure"] = "departure"
    track: VisitId
    snapshot: bytes | None = None  # of the last stretch's best face


class Unexplained(Placed):
    kind: Literal["unexplained"] = "unexplained"
    visit: VisitId
    box: Box
    position: float
    snapshot: bytes


class Pulse(_FromCamera):
    """Sent every second, and whenever the camera's state changes."""

    kind: Literal["pulse"] = "pulse"
    health: CameraHealth
    tracks: list[VisitId]  # all that are open
    live: bool


class Marker(_Model):
    track: VisitId
    box: tuple[float, float, float, float]  # in shares of the picture


class Preview(_FromCamera):
    kind: Literal["preview"] = "preview"
    image: bytes
    markers: list[Marker]


class ClipPart(_FromCamera):
    """A clip goes in pieces, so that it never holds a visit up. `time` is its start."""

    kind: Literal["clip"] = "clip"
    ended: Uptime
    offset: int = Field(ge=0)
    total: int = Field(le=MAX_CLIP)
    data: bytes  # MP4

    def shifted(self, seconds: float) -> Self:
        return self.model_copy(update={"time": self.time + seconds, "ended": self.ended + seconds})


Message = Sighting | Departure | Unexplained | Pulse | Preview | ClipPart


class Wishes(_Model):
    """What the recogniser asks of a camera."""

    layout: Layout = Layout()
    preview: bool = False
    clips: bool = False
    every_look: bool = False  # at large faces too


BRIEFING = TypeAdapter(dict[str, Wishes])  # by camera, in every acknowledgement


class Envelope(_Model):
    """Numbered, so that what is sent again after an outage is handled once."""

    session: str = Field(max_length=32)
    number: int = Field(ge=0)
    message: Message = Field(discriminator="kind")
