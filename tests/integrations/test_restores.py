"""An outlet's place across restores, upgrades and changes of the config."""

import json
import random
import shutil
import time

import pytest

from tests.rig import until
from tests.rig.history import add_visit
from watchd.config import Config
from watchd.feed.bookmarks import Bookmark, drop_unused
from watchd.store import backup, history, visits
from watchd.store.database import Store
from watchd.store.forgetting import Traces
from watchd.store.history import Entry

from .receivers import Endpoint, Hook


class Installation:
    def __init__(self, store, endpoint):
        self.store, self.endpoint, self._backups = store, endpoint, 0

    def happen(self, *labels):
        for label in labels:
            history.append(self.store, Entry("camera.online", camera="door", detail=label))

    def back_up(self):
        self._backups += 1
        backup.back_up(self.store, path := self.store.folder.with_suffix(f".{self._backups}"))
        return path

    def restore(self, path):
        backup.restore(self.store.folder, path, lambda *_: Traces(set(), set()))

    def visit(self, kind, visit="v"):
        visits.record(self.store, visits.Record(Entry(kind, time.time(), "door", visit)))

    def deliver(self, field="detail"):
        before = len(self.endpoint.taken)
        assert not Hook(self.store, self.endpoint.url).stop().trouble
        return [event[field] for event in self.endpoint.events[before:]]


@pytest.fixture
def here(store, running, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    here = Installation(store, running(Endpoint()))
    here.deliver()
    return here


@pytest.mark.parametrize("seed", range(4))
def test_whatever_is_restored_each_event_in_the_log_goes_exactly_once(here, seed):
    rng, backups, sent = random.Random(seed), [here.back_up()], []
    for step in range(40):
        match rng.choice(("happen", "happen", "back up", "restore", "deliver")):
            case "happen":
                here.happen(f"{step}a", f"{step}b")
            case "back up":
                backups.append(here.back_up())
            case "restore":
                here.restore(rng.choice(backups))
            case "deliver":
                log = [label for (label,) in here.store.rows("SELECT detail FROM events")]
                news = here.deliver()
                assert news == [label for label in log if label not in sent]
                sent += news


def test_an_older_and_then_a_newer_backup_under_a_running_daemon(site, running, tmp_path):
    endpoint = running(Endpoint())
    site.configure(webhooks={"hook": {"url": endpoint.url}}).start()
    with site.store() as store:
        for name in ("older", "newer"):
            add_visit(store)
            backup.back_up(store, tmp_path / name)
        until(lambda: endpoint.seqs == [1, 2, 3, 4])
        for name in ("older", "newer"):
            site.cli("restore", tmp_path / name, "--yes")
        add_visit(store)
    site.stop()
    assert endpoint.seqs == [1, 2, 3, 4, 5, 6]


def test_another_machines_past_is_not_news(here, tmp_path):
    here.happen("ours")
    assert here.deliver() == ["ours"]
    with Store.open(tmp_path / "there") as other:
        (there := Installation(other, None)).happen("a", "b", "c")
        here.restore(there.back_up())
    here.happen("new")
    assert here.deliver() == ["new"]


@pytest.mark.parametrize("true_end_sent", [True, False])
def test_a_visit_that_a_backup_cut_off_ends_once(here, true_end_sent):
    here.visit("visit.started")
    cut = here.back_up()
    heard = here.deliver("type")
    here.visit("visit.ended")
    whole = here.back_up()
    if true_end_sent:
        heard += here.deliver("type")
    for path in (cut, cut, whole):
        here.restore(path)
        heard += here.deliver("type")
        assert heard == ["visit.started", "visit.ended"]


def test_a_bookmark_of_the_first_release_holds_its_place(here):
    here.happen("a", "b", "c")
    old = {"store": history.extent(here.store).store, "seq": 2, "cooling": {"x": time.time()}}
    Bookmark.path(here.store.folder, "webhook hook").write_text(json.dumps(old))
    here.restore(here.back_up())
    assert here.deliver() == ["c"]


def test_an_older_copy_of_the_file_does_not_silence_what_follows(here, tmp_path):
    older = here.back_up()
    here.happen("a", "b")
    here.deliver()
    shutil.copytree(here.store.folder / "bookmarks", tmp_path / "copy/bookmarks")
    shutil.copy(older, tmp_path / "copy/watchd.db")
    with Store.open(tmp_path / "copy") as here.store:
        assert here.deliver() == []
        here.happen("c")
        assert here.deliver() == ["c"]


def test_an_outlet_that_was_removed_starts_again_with_the_next_event(here):
    state = here.store.folder
    (ledger := state / "bookmarks/mqtt.topics").write_text("watchd/person/1/last_seen")
    here.happen("kept")
    drop_unused(state, Config(webhooks={"hook": {"url": here.endpoint.url}}))
    assert here.deliver() == ["kept"]
    drop_unused(state, Config())
    assert list(ledger.parent.iterdir()) == [ledger]
    add_visit(here.store)
    assert here.deliver() == []


def test_a_webhook_removed_by_a_reload_misses_what_happens_meanwhile(site, running):
    endpoint = running(Endpoint())
    site.configure(webhooks=(hooks := {"hook": {"url": endpoint.url}})).start()
    with site.store() as store:
        for reloads, webhooks in enumerate(({}, hooks), 1):
            site.reload(webhooks=webhooks)
            until(lambda n=reloads: site.log.read_text().count("config reloaded") == n)
            add_visit(store)
    until(lambda: endpoint.seqs == [3, 4])
