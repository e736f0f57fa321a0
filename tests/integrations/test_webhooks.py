import json
import re
import time
import tomllib
from datetime import datetime

import httpx
import pytest

from tests.rig import ROOT, free_port, until
from tests.rig.history import add_person, add_visit
from tests.rig.servers import Program, Web
from watchd.config import Webhook
from watchd.events import Event
from watchd.integrations.webhook import wants

DOCS = ROOT / "docs/integrations.md"


class Endpoint(Web):
    def __init__(self, status=200):
        self.status, self.taken, self.refused = status, [], []
        super().__init__(self._answer)

    def _answer(self, request):
        if self.status is None:
            return time.sleep(30)
        (self.taken if self.status == 200 else self.refused).append(request)
        return self.status, b""

    @property
    def seqs(self):
        return [json.loads(request.body)["seq"] for request in self.taken]


def test_signed_in_order_and_unhindered_by_a_dead_endpoint(site, running):
    good, flaky, hung = (running(Endpoint(status)) for status in (200, 503, None))
    endpoints = {"a": good, "b": flaky, "c": hung}
    hooks = {name: {"url": each.url, "secret": "sésame"} for name, each in endpoints.items()}
    hooks["c"]["timeout"] = 2
    site.configure(console={}, webhooks=hooks).start()
    with site.store() as store:
        add_visit(store)
        until(lambda: good.seqs == [1, 2] and len(flaky.refused) > 1, 5)
        assert 'feed_lag_events{outlet="webhook b"} 2' in site.api().get("/metrics").text
        site.stop()
        add_visit(store)
    flaky.status = 200
    site.start()
    until(lambda: good.seqs == flaky.seqs == [1, 2, 3, 4])
    assert (
        len({request.headers["Idempotency-Key"] for request in [*flaky.refused, flaky.taken[0]]})
        == 1
    )

    recipe = {}
    exec(re.search(r"```python\n(.*?)```", DOCS.read_text(), re.S)[1], recipe)
    request = good.taken[-1]
    assert recipe["is_genuine"](request.headers, request.body, "sésame")
    assert not recipe["is_genuine"](request.headers, request.body + b" ", "sésame")


def test_the_cooldown_is_per_person(site, running):
    endpoint = running(Endpoint())
    hook = {"url": endpoint.url, "types": ["visit.identified"], "cooldown": 60}
    site.configure(webhooks={"bell": hook}).start()
    with site.store() as store:
        ada, bo, now = add_person(store, "Ada"), add_person(store, "Bo"), time.time()
        for person, age in ((ada, 100), (ada, 70), (bo, 60), (ada, 10)):
            add_visit(store, person, now - age)
    until(lambda: endpoint.seqs == [4, 10, 13])


@pytest.mark.parametrize(
    ("settings", "fields", "wanted"),
    [
        ({"types": ["camera"]}, {}, False),
        ({"types": ["visit"], "cameras": ["door"]}, {}, True),
        ({"cameras": ["gate"]}, {}, False),
        ({"people": ["jose\u0301"]}, {"person": "José"}, True),
        ({"people": ["José"]}, {"reason": "stranger"}, False),
        ({"strangers": True}, {"reason": "stranger"}, True),
        ({"strangers": True}, {"person": "José"}, False),
        ({"hours": "22:00-06:00"}, {}, True),
        ({"hours": "06:00 - 22:00"}, {}, False),
    ],
)
def test_filters(settings, fields, wanted):
    night = datetime(2027, 1, 4, 23).astimezone()
    event = Event(store="s", seq=1, time=night, type="visit.ended", camera="door", **fields)
    assert wants(Webhook(url="http://127.0.0.1", **settings), event) == wanted


@pytest.mark.program("ntfy")
def test_the_ntfy_recipe_of_the_docs(enrolled, running, tmp_path, one_visitor):
    base = f"http://127.0.0.1:{(port := free_port())}"
    options = (
        f"--listen-http=127.0.0.1:{port}",
        f"--base-url={base}",
        "--attachment-cache-dir=files",
    )
    running(Program(["ntfy", "serve", *options], port, tmp_path))
    blocks = re.findall(r"```toml\n(.*?)```", DOCS.read_text(), re.S)
    recipe = next(block for block in blocks if '"ntfy"' in block)
    tables = tomllib.loads(recipe.replace("https://ntfy.example", base))
    enrolled.cli("rename", "Eileen", "김민수 & <b>")
    enrolled.configure(cameras={"door": {"url": one_visitor}}, **tables).start()
    with httpx.Client(trust_env=False) as phone:
        topic = tables["webhooks"]["phone"]["url"]
        note = json.loads(until(lambda: phone.get(f"{topic}/json?poll=1").text, pause=1))
        assert note["title"] == "김민수 & <b>"
        assert phone.get(note["attachment"]["url"]).content.startswith(b"\xff\xd8")
