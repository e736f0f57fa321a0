from datetime import datetime

import pytest

from tests.rig import until
from tests.rig.history import add_person, add_visit
from watchd.config import Config, Webhook
from watchd.events import Event
from watchd.feed.keys import Keyring
from watchd.integrations.filters import listed_ids, problems, wants
from watchd.store import people

from .receivers import Endpoint


def hook(**settings):
    return Webhook(url="http://127.0.0.1", **settings)


@pytest.mark.parametrize(
    ("settings", "person", "wanted"),
    [
        ({"types": ["camera"]}, None, False),
        ({"types": ["visit"], "cameras": ["door"]}, None, True),
        ({"cameras": ["gate"]}, None, False),
        ({"people": ["jose\u0301"]}, "José", True),
        ({"people": ["José"]}, None, False),
        ({"strangers": True}, None, True),
        ({"strangers": True}, "José", False),
        ({"format": "ntfy"}, "José", False),
        ({"hours": "22:00-06:00"}, None, True),
        ({"hours": "06:00 - 22:00"}, None, False),
    ],
)
def test_filters(store, settings, person, wanted):
    night, webhook = datetime(2027, 1, 4, 23).astimezone(), hook(**settings)
    who = {"person_id": add_person(store, person)} if person else {"reason": "stranger"}
    event = Event(store="s", seq=1, time=night, type="visit.ended", camera="door", **who)
    assert wants(webhook, event, listed_ids(webhook, store)) == wanted


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"people": ["ada"], "cameras": ["door", "yard"], "strangers": True}, None),
        ({"format": "ntfy", "people": ["Ada"], "strangers": True, "hours": "22:00-24:00"}, None),
        ({"people": ["Ada", "Adda"]}, "'Adda'"),
        ({"cameras": ["Door"]}, "'Door'"),
        ({"cameras": ["door"], "types": ["person"]}, "`cameras`"),
        ({"people": ["Ada"], "types": ["visit.started", "camera"]}, "`people`"),
        ({"strangers": True, "types": ["visit.identified"]}, "`strangers`"),
        ({"hours": "24:00-00:00"}, "`hours`"),
    ],
)
def test_a_filter_that_cannot_match_is_named(store, tmp_path, settings, named):
    add_person(store, "Ada")
    Keyring(store.folder).add("shed", tmp_path / "key", ["yard"])
    config = Config(cameras={"door": {"url": "rtsp://127.0.0.1/door"}})
    found = list(problems(hook(**settings), config, store))
    assert [named in line for line in found] == ([True] if named else [])


def test_a_name_is_reported_until_enrolled_and_then_outlasts_a_rename_and_a_merge(site, running):
    endpoint = running(Endpoint())
    filtered = {"url": endpoint.url, "people": ["Mum"], "types": ["visit.identified"]}
    site.configure(webhooks={"bell": filtered}).start("--debug")
    assert "'Mum'" in until(lambda: site.status().degraded.get("webhook bell"))
    with site.store() as store:
        mum, margaret = add_person(store, "Mum"), add_person(store, "Margaret")
        until(lambda: "webhook bell" not in site.status().degraded)
        people.rename(store, "Mum", "Maggie")
        add_visit(store, margaret), add_visit(store, mum)
        until(lambda: endpoint.taken)
        people.merge(store, "Maggie", "Margaret")
        add_visit(store, margaret)
    site.stop()
    assert [event["person"] for event in endpoint.events] == ["Maggie", "Margaret"]
    assert "filter can't match" in site.log.read_text()
    assert "Mum" not in site.log.read_text()
