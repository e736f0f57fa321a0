"""`watchd doctor` on outlets and on the files of the state folder."""

import hmac
import re
from pathlib import Path

import pytest

from tests.rig import free_port, until
from watchd.feed.bookmarks import Bookmark

from .receivers import Endpoint, Listener, mosquitto, notifications, ntfy


def failures(report):
    """Each FAIL that has a remedy, but for the model, which needs ../shared."""
    found = re.findall(r"FAIL +(.*?): (.*)\n +remedy: \S", report)
    assert len(found) == report.count("FAIL ")
    return [(subject, text) for subject, text in found if subject != "models"]


@pytest.mark.program("mosquitto")
@pytest.mark.program("ntfy")
def test_it_notifies_only_when_told_to_and_disturbs_nothing(site, running, tmp_path):
    broker, endpoint = running(mosquitto(tmp_path)), running(Endpoint())
    heard, topic = running(Listener(broker.port)), f"{running(ntfy(tmp_path)).url}/door"
    hooks = {
        "json": {"url": f"{endpoint.url}/hook", "secret": "sesame", "types": ["camera"]},
        "phone": {"url": topic, "format": "ntfy", "people": ["Mum"]},
    }
    site.configure(mqtt={"host": "127.0.0.1", "port": broker.port}, webhooks=hooks).start()
    until(lambda: heard.messages and "webhook phone" in site.status().degraded)
    assert failures(site.cli("doctor", status=1).stdout) == [
        ("webhook phone", "`people` names 'Mum', who is not enrolled")
    ]
    assert (endpoint.taken, notifications(topic), len(heard.messages)) == ([], [], 1)

    assert site.cli("doctor", "--send", status=1).stdout.count("took a test message") == 3
    (request,), (note,) = endpoint.taken, notifications(topic)
    signed = f"{request.headers['Watchd-Timestamp']}.".encode() + request.body
    assert hmac.digest(b"sesame", signed, "sha256").hex() in request.headers["Watchd-Signature"]
    assert endpoint.events[0]["type"] == heard.bodies("/events")[0]["type"] == "test"
    assert "test" in note["title"]
    assert [message.topic for message in heard.messages] == ["watchd/status", "watchd/events"]


@pytest.mark.program("mosquitto")
@pytest.mark.program("ntfy")
def test_each_refusal_has_a_remedy_and_shows_no_secret(site, running, tmp_path):
    (tmp_path / "acl").write_text("topic write watchd/status\n")
    broker, endpoint = running(mosquitto(tmp_path, "acl_file acl")), running(Endpoint(404))
    phone = running(ntfy(tmp_path, "--auth-file=auth.db", "--auth-default-access=deny-all"))
    hooks = {
        "down": {"url": f"http://127.0.0.1:{free_port()}/hook/a@hunter2?sig=hunter2"},
        "plain": {"url": f"{endpoint.url.replace('http', 'https')}/hunter2"},
        "token": {"url": f"{phone.url}/hunter2", "format": "ntfy", "secret": "tk_" + "0" * 29},
        "gone": {"url": f"{endpoint.url}/hunter2"},
    }
    site.configure(mqtt={"host": "127.0.0.1", "port": broker.port}, webhooks=hooks)
    quiet, sent = (site.cli("doctor", *flag, status=1).stdout for flag in ([], ["--send"]))
    assert [subject for subject, _ in failures(quiet)] == [f"webhook {n}" for n in list(hooks)[:3]]
    causes = ("Not authorized", "Connection refused", "TLS", "answers 401", "answers 404")
    for cause, (_, text) in zip(causes, failures(sent), strict=True):
        assert cause in text
    assert "hunter2" not in quiet + sent


@pytest.mark.parametrize(
    ("subject", "file"),
    [
        ("keys", "keys.json"),
        ("accounts", "accounts.json"),
        ("webhook a", Bookmark.path(Path(), "webhook a")),
        ("store", "watchd.db"),
    ],
)
def test_a_damaged_file_gets_one_line_and_the_checks_go_on(site, running, subject, file):
    site.configure(webhooks={"a": {"url": running(Endpoint()).url}})
    (site.state / "bookmarks").mkdir(parents=True)
    (site.state / file).write_text('{"secret": "hunter2' * 100)
    report = site.cli("doctor", status=1).stdout
    assert [found for found, _ in failures(report)] == [subject]
    assert "ok    webhook a" in report
    assert "hunter2" not in report
