"""What a capture process tells the recogniser. Raw video never travels."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from .events import Box, Reason
from .health import CameraHealth
from .text import MAX_NAME

__all__ = [
    "MAX_MESSAGE",
    "Departure",
    "Envelope",
    "Look",
    "Message",
    "Pulse",
    "Sighting",
    "Unexplained",
]

MAX_MESSAGE = 8 << 20  # bytes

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


class _FromCamera(_Model):
    camera: str = Field(min_length=1, max_length=MAX_NAME)
    time: float = Field(ge=0, lt=1e11)


class Sighting(_FromCamera):
    kind: Literal["sighting"] = "sighting"
    track: VisitId
    stretch: int = Field(ge=0)  # rises when the tracker lost the face and may have found another
    was_hidden: bool = True  # before this stretch; otherwise only its looks changed
    company: list[VisitId] = []  # the other tracks in this frame
    look: Look
    snapshot: bytes | None = None


class Departure(_FromCamera):
    kind: Literal["departure"] = "departure"
    track: VisitId
    snapshot: bytes | None = None  # of the last stretch's best face


class Unexplained(_FromCamera):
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


Message = Sighting | Departure | Unexplained | Pulse


class Envelope(_Model):
    """Numbered, so that what is sent again after an outage is handled once."""

    session: str = Field(max_length=32)
    number: int = Field(ge=0)
    message: Message = Field(discriminator="kind")
