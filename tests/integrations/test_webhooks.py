import json
import re
import time
import tomllib

import httpx
import pytest

from tests.rig import ROOT, until
from tests.rig.history import add_person, add_visit

from .receivers import Endpoint, ntfy

DOCS = ROOT / "docs/integrations.md"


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


@pytest.mark.program("ntfy")
def test_the_ntfy_recipe_of_the_docs(enrolled, running, tmp_path, one_visitor):
    base = running(ntfy(tmp_path)).url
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
