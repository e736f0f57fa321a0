"""The status in Prometheus's format. No label holds a person's name."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from watchd.errors import Damaged
from watchd.events import Reason
from watchd.feed.bookmarks import Bookmark
from watchd.health import CameraState, Status

from .context import TheOrders
from .live import status

__all__ = ["router"]

router = APIRouter(tags=["Live"])

Samples = dict[tuple[str, ...], float]


def _family(kind: type[Counter | Gauge], name: str, text: str, labels: str, of: Samples) -> Metric:
    family = kind(f"watchd_{name}", text, labels=labels.split())
    for values, number in of.items():
        family.add_metric(values, number)
    return family


@dataclass(eq=False)
class _Snapshot(Collector):
    status: Status
    places: dict[str, int]  # each outlet's last seq

    def collect(self) -> Iterator[Metric]:
        now, cameras = self.status, self.status.cameras.items()
        for name, field, text in (
            ("frames", "frames", "Frames received."),
            ("frames_scanned", "scanned", "Frames searched for faces."),
            ("frames_dropped", "dropped", "Frames skipped to stay live."),
        ):
            counts: Samples = {(camera,): getattr(health, field) for camera, health in cameras}
            yield _family(Counter, name, text, "camera", counts)
        stages: Samples = {(c, stage): s for c, h in cameras for stage, s in h.seconds.items()}
        stages["", "describe"] = now.describe_seconds
        yield _family(Counter, "stage_seconds", "CPU time.", "camera stage", stages)
        depths: Samples = {(camera, "uplink"): health.backlog for camera, health in cameras}
        depths["", "store"] = now.held
        yield _family(Gauge, "queue_depth", "Items waiting.", "camera queue", depths)
        states: Samples = {(c, s): h.state == s for c, h in cameras for s in get_args(CameraState)}
        yield _family(Gauge, "camera_state", "1 for the state it is in.", "camera state", states)
        ended: Samples = {(o,): now.visits.get(o, 0) for o in ("named", *get_args(Reason))}
        yield _family(Counter, "visits", "Visits ended.", "outcome", ended)
        lags: Samples = {(name,): max(0, now.seq - seq) for name, seq in self.places.items()}
        yield _family(Gauge, "feed_lag_events", "Events not yet delivered.", "outlet", lags)
        nodes: Samples = {(node,): heard for node, heard in now.nodes.items()}
        yield _family(Gauge, "node_up", "1 while a node is heard from.", "node", nodes)
        causes = {"sface", "disk", "overload", *now.degraded}
        degraded: Samples = {(cause,): cause in now.degraded for cause in sorted(causes)}
        yield _family(Gauge, "degraded", "1 while degraded.", "cause", degraded)
        yield Counter("watchd_descriptions", "Calls of the describer.", now.descriptions)
        yield Gauge("watchd_open_visits", "Visits in progress.", now.open_visits)
        yield Gauge("watchd_people", "People enrolled.", now.people)
        yield Gauge("watchd_last_seq", "The number of the latest event.", now.seq)


@router.get("/metrics", response_class=Response)
def metrics(orders: TheOrders) -> Response:
    """For Prometheus."""
    places = {}
    for name in orders.config.outlets:
        with suppress(Damaged, OSError):  # the outlet reports it, as degraded
            if bookmark := Bookmark.load(orders.state, name):
                places[name] = bookmark.seq
    body = generate_latest(_Snapshot(status(orders), places))
    return Response(body, media_type=CONTENT_TYPE_LATEST)
