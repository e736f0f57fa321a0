"""The console's server, over HTTP."""

import csv
import io
import re
import socket
import ssl
import time

import httpx
import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families

from tests.rig import footage, until
from tests.rig.history import add_person, add_visit


@pytest.fixture
def console(site):
    site.configure(console={})
    return site.start()


@pytest.fixture
def web(console):
    with httpx.Client(base_url=f"http://127.0.0.1:{console.port}", trust_env=False) as client:
        yield client


def link(site, *options):
    return site.cli("console", *options).stdout.strip().rpartition("/")[2]


def routes(api):
    for path, methods in api.get("/api/openapi.json").json()["paths"].items():
        for method in methods:
            yield method.upper(), re.sub(r"{\w+}", "1", path)


def test_every_route_needs_a_sign_in_and_a_viewer_changes_nothing(console, web):
    viewer = console.api()
    everything = set(routes(viewer)) - {("POST", "/api/session"), ("POST", "/api/password")}
    assert len(everything) > 20
    for method, path in [*everything, ("GET", "/api/openapi.json")]:
        assert web.request(method, path).status_code == 401, path
        if method != "GET" and path != "/api/session":
            assert viewer.request(method, path).status_code == 403, path
    console.cli("console", "revoke", "tests")
    assert viewer.get("/api/status").status_code == 401
    assert "default-src 'none'" in web.get("/").headers["content-security-policy"]


def test_a_link_works_once_and_attempts_are_limited_until_a_reset(console, web):
    secret, password = link(console), "correct horse é"

    def status(path, **body):
        return web.post(path, json=body).status_code

    assert status("/api/password", link=secret, password="short") == 400
    assert status("/api/password", link=secret, password=password) == 204
    assert status("/api/password", link=secret, password=password) == 401
    assert web.get("/api/session").json()["role"] == "admin"
    assert password.encode() not in console.stored_bytes()
    assert status("/api/session", name="Admin", password=password) == 204
    guesses = [status("/api/session", name="admin", password="guess") for _ in range(6)]
    assert guesses == [401] * 5 + [429]
    secret = link(console, "--user", "ADMIN")
    web.cookies.clear()
    asking = {"Authorization": f"Link {secret}"}
    assert web.get("/api/session", headers=asking).json()["name"] == "admin"
    assert web.get("/api/people", headers=asking).status_code == 401
    assert status("/api/session", name="admin", password=password) == 429
    assert status("/api/password", link=secret, password=password) == 204
    assert status("/api/session", name="admin", password=password) == 204


def test_other_sites_and_hosts_are_refused(console, web):
    web.post("/api/password", json={"link": link(console), "password": "long enough"})
    assert web.get("/api/people").status_code == 200
    assert web.get("/api/people", headers={"Host": "other.example"}).status_code == 400
    assert web.delete("/api/people/1").status_code == 403
    foreign = {"X-Watchd": "1", "Origin": "https://other.example"}
    assert web.delete("/api/people/1", headers=foreign).status_code == 403
    assert web.delete("/api/people/1", headers={"X-Watchd": "1"}).status_code == 404
    assert web.post("/api/session", content=bytes(300_000)).status_code == 413


def test_beyond_loopback_needs_tls(site):
    site.configure(console={"host": "0.0.0.0"})
    assert "needs TLS" in site.cli("run", "--config", site.config, status=1).stderr
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    pem = site.folder / "console.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    site.configure(console={"certificate": pem, "key": pem})
    body = {"link": link(site.start()), "password": "long enough"}
    url = f"https://127.0.0.1:{site.port}/api/password"
    assert (
        "Secure" in httpx.post(url, json=body, verify=trust, trust_env=False).headers["set-cookie"]
    )


def test_a_taken_port_degrades_and_mends(site):
    site.configure(console={})
    with socket.create_server(("127.0.0.1", site.port)):
        site.start()
        assert "free the port" in until(lambda: site.status().degraded.get("console"))
    until(lambda: "console" not in site.status().degraded)
    assert site.api().get("/api/status").json()["running"]


def test_filters_pages_and_spreadsheets(console):
    with console.store() as store:
        formula, start = add_person(store, "=1+1"), time.time() - 1000
        for number in range(120):
            add_visit(store, formula if number % 2 else None, start + number, f"door {number % 3}")
    api = console.api()

    def visits(**query):
        return api.get("/api/visits", params={"limit": 200, **query}).json()

    assert visits(limit=50) + visits(before=visits()[49]["id"]) == visits()
    assert (
        len(visits(camera="door 0", person_id=formula))
        == len(visits(camera="door 1", unnamed=1))
        == 20
    )
    assert sum(api.get("/api/visits/hours", params={"tz": "Asia/Kathmandu"}).json()) == 120
    rows = list(csv.DictReader(io.StringIO(api.get("/api/visits.csv").content.decode("utf-8-sig"))))
    assert (len(rows), rows[0]["person"]) == (120, "'=1+1")
    assert len(api.get("/api/events", params={"person": "=1+1", "type": "visit"}).json()) == 120
    assert "unknown time zone" in api.get("/api/visits", params={"tz": "../x"}).json()["detail"]
    assert api.get("/api/events", params={"limit": 10**6}).status_code == 422


@pytest.mark.slow
def test_previews_only_while_someone_looks_and_metrics_without_names(enrolled, one_visitor):
    site = enrolled
    site.configure(console={}, cameras={'front "door"': {"url": one_visitor, "loop": True}})
    api = site.start().api()
    site.await_events("visit.ended")

    def preview():
        return api.get("/api/preview", params={"camera": 'front "door"'}).json()

    assert preview()["image"] is None
    until(lambda: [face for face in preview()["faces"] if face["person"] == "Eileen"])
    time.sleep(4)
    assert preview()["image"] is None

    text = api.get("/metrics").text
    families = {family.name: family.samples for family in text_string_to_metric_families(text)}
    (frames,) = families["watchd_frames"]
    assert (frames.labels, frames.value > 100) == ({"camera": 'front "door"'}, True)
    assert [s.labels for s in families["watchd_visits"] if s.value] == [{"outcome": "named"}]
    assert "Eileen" not in text


def test_enrolling_gives_each_rejection_its_reason(console):
    files = [("photos", ("a.jpg", footage.COLLINS.read_bytes())), ("photos", ("b.jpg", b"text"))]
    api = console.api("--admin")
    result = api.post("/api/people", data={"name": "<b>"}, files=files).json()
    assert (result["added"], result["rejected"][0]["source"]) == (1, "b.jpg")
    (person,) = api.get("/api/people").json()
    assert api.get(f"/api/photos/{person['first_photo']}").content.startswith(b"\x89PNG")
