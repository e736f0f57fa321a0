"""The retained topics that describe cameras and people, as Home Assistant discovers them."""

import json
from collections.abc import Mapping

from watchd import __version__
from watchd.config import Mqtt
from watchd.events import Event
from watchd.store import timeline, visits
from watchd.store.database import Store
from watchd.text import slug

from .pending import is_unnamed

__all__ = ["Topics", "kind_of"]

_RINGS = {
    "visit.started": "arrived",
    "visit.identified": "identified",
    "visit.ended": "unidentified",
    "motion.unexplained": "unexplained",
}


def kind_of(topic: str) -> str:
    """What it carries, such as `snapshot`."""
    leaf = topic.rpartition("/")[2]
    return "discovery" if leaf == "config" else leaf


class Topics:
    """Payloads come from the store as it is now, so an empty one follows an erasure."""

    def __init__(self, mqtt: Mqtt) -> None:
        self._mqtt, self._node = mqtt, slug(mqtt.prefix)
        self.availability, self.events = f"{mqtt.prefix}/status", f"{mqtt.prefix}/events"
        # `online` when Home Assistant starts. That topic needn't follow the prefix.
        self.births = {"homeassistant/status", f"{mqtt.discovery_prefix}/status"}
        self.retained_filters = (
            f"{mqtt.prefix}/camera/+/+",
            f"{mqtt.prefix}/person/+/last_seen",
            f"{mqtt.discovery_prefix}/+/{self._node}/+/config",
        )

    def _camera_topic(self, camera: str, leaf: str) -> str:
        return f"{self._mqtt.prefix}/camera/{slug(camera)}/{leaf}"

    def ring(self, event: Event) -> tuple[str, bytes] | None:
        """The message for the camera's event entity, if the event is one of its kinds."""
        again = event.type == "visit.ended" and not is_unnamed(event)
        if event.type not in _RINGS or again or not event.camera or event.reason == "forgotten":
            return None
        fields = event.model_dump(mode="json", include={"person", "person_id", "reason", "visit"})
        body = {"event_type": _RINGS[event.type], **fields}
        return self._camera_topic(event.camera, "visit"), json.dumps(body).encode()

    def _entity(
        self, component: str, key: str, device: Mapping[str, object], **fields: object
    ) -> dict[str, bytes]:
        config = {
            "unique_id": f"{self._node}_{key}",
            "device": {"manufacturer": "watchd", **device},
            "origin": {"name": "watchd", "sw_version": __version__},
            "availability_topic": self.availability,
            "qos": 1,
            **fields,
        }
        topic = f"{self._mqtt.discovery_prefix}/{component}/{self._node}/{key}/config"
        return {topic: json.dumps(config).encode()} if self._mqtt.discovery else {}

    def of_camera(self, store: Store, camera: str, connected: bool) -> dict[str, bytes]:
        key = f"camera_{slug(camera)}"
        device = {"identifiers": [f"{self._node}_{key}"], "name": camera, "model": "Camera"}
        visit, person, snapshot, link = (
            self._camera_topic(camera, leaf)
            for leaf in ("visit", "person", "snapshot", "connectivity")
        )
        recent = timeline.page(store, timeline.Selection(camera), 10)
        last = next((v for v in recent if v.person or v.reason not in (None, "no_face")), None)
        pictured = recent[0].id if recent and recent[0].snapshot else None
        who = {"person": None}
        if last:
            who = last.model_dump(include={"person", "person_id", "reason", "started"})
        return {
            **self._entity(
                "event",
                f"{key}_visit",
                device,
                name="Visit",
                state_topic=visit,
                event_types=list(_RINGS.values()),
            ),
            **self._entity(
                "sensor",
                f"{key}_person",
                device,
                name="Last person",
                state_topic=person,
                value_template="{{ value_json.person }}",
                json_attributes_topic=person,
            ),
            **self._entity(
                "image", f"{key}_snapshot", device, name="Last snapshot", image_topic=snapshot
            ),
            **self._entity(
                "binary_sensor",
                f"{key}_connectivity",
                device,
                name="Connectivity",
                state_topic=link,
                device_class="connectivity",
                entity_category="diagnostic",
            ),
            person: json.dumps(who).encode(),
            snapshot: visits.picture(store, pictured, "snapshot") if pictured else b"",
            link: b"ON" if connected else b"OFF",
        }

    def of_person(self, store: Store, person_id: str, name: str) -> dict[str, bytes]:
        state = f"{self._mqtt.prefix}/person/{person_id}/last_seen"
        seen = timeline.page(store, timeline.Selection(person_id=person_id), 1)
        last = {"time": seen[0].started, "camera": seen[0].camera} if seen else {"time": None}
        return {
            **self._entity(
                "sensor",
                f"person_{person_id}",
                {"identifiers": [f"{self._node}_people"], "name": "watchd", "model": "People"},
                name=f"{name} last seen",
                state_topic=state,
                value_template="{{ value_json.time }}",
                json_attributes_topic=state,
                device_class="timestamp",
            ),
            state: json.dumps(last).encode(),
        }
