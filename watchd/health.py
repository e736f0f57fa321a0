"""What the daemon says of itself, in `watchd status` and in each heartbeat."""

from typing import Literal

from pydantic import BaseModel, Field

__all__ = ["CameraHealth", "CameraState", "Status"]

CameraState = Literal["connecting", "online", "offline", "obscured", "finished"]


class CameraHealth(BaseModel):
    state: CameraState = "connecting"
    detail: str | None = Field(default=None, max_length=500)
    size: tuple[int, int] | None = None
    frames: int = 0  # received
    scanned: int = 0  # searched for faces
    dropped: int = 0  # skipped to stay live
    overloaded: bool = False
    substream: str | None = None  # why its substream is not in use
    trouble: str | None = Field(default=None, max_length=1000)  # of watchd's own, and its remedy
    node: str | None = None  # the machine that watches it, if not this one
    backlog: int = 0  # messages of its capture process that the recogniser has yet to take
    progress: float | None = None  # through a file, from 0 to 1
    seconds: dict[Literal["decode", "detect"], float] = {}  # CPU time by stage


class Status(BaseModel):
    running: bool = True
    store: str = ""
    seq: int = 0
    describer: str | None = None
    people: int = 0
    degraded: dict[str, str] = {}  # what is wrong, and how to mend it
    cameras: dict[str, CameraHealth] = {}
    open_visits: int = 0
    visits: dict[str, int] = {}  # ended since the start, by "named" or the reason
    descriptions: int = 0  # calls of the describer for visits, since the start
    describe_seconds: float = 0  # of CPU, likewise
    held: int = 0  # events that wait for the store
    nodes: dict[str, bool] = {}  # whether each is heard from

    @property
    def crippled(self) -> bool:
        """Whether visits may be going unseen or unstored, by a fault of the daemon's own."""
        return any(cause.startswith(("store", "recogniser", "capture")) for cause in self.degraded)

    def summary(self) -> str:
        online = sum(camera.state == "online" for camera in self.cameras.values())
        trouble = f"; degraded: {', '.join(self.degraded)}" if self.degraded else ""
        cameras = f"{online} of {len(self.cameras)} cameras online"
        return f"{cameras}, {self.people} enrolled{trouble}"
