"""Commands, the feed and the console, at the usual size and at ten times it or more."""

import shutil
import time

import cv2
import numpy as np

from tests.rig import DATA, browser, footage, until
from tests.rig.history import add_visit
from watchd.config import Feed
from watchd.feed.client import subscribe
from watchd.feed.protocol import local_endpoint
from watchd.feed.server import FeedServer
from watchd.health import Status
from watchd.paths import make_private_folder
from watchd.store import history, people
from watchd.store.database import Store

from .bench import bench
from .report import table
from .traffic import Traffic


def timed(job, rounds=3):
    def once():
        started = time.monotonic()
        job()
        return time.monotonic() - started

    return float(np.median([once() for _ in range(rounds)]))


def forget_among_strangers(site, count):
    site.cli("enrol", "Grace", footage.HOPPER, "--force")
    with site.store() as store, store.transaction():
        face = {"face": people.crop_of(store, 1)}
        for _ in range(count):
            add_visit(store, camera="strangers", pictures=face)
    seconds = timed(lambda: site.cli("forget", "Grace", "--yes"), 1)
    with site.store() as store:  # or they would slow every later `forget`
        store.rows("DELETE FROM visits WHERE camera = 'strangers'")
    return seconds


def grow(site, headcount, events):
    """People are copies of the first one's crop with random descriptors."""
    rng, now = np.random.default_rng(0), time.time()
    with site.store() as store, store.transaction():
        ((describer, vector),) = store.rows("SELECT describer, vector FROM descriptors LIMIT 1")
        crop = people.crop_of(store, 1)
        for number in range(len(people.everyone(store)), headcount):
            photo = people.add_photo(store, f"Person {number}", str(number), "photo.jpg", crop)
            random = rng.normal(0, (len(vector) / 4) ** -0.5, len(vector) // 4).astype(np.float32)
            people.save_descriptor(store, describer, photo, random.tobytes())
        ids = [person.id for person in people.everyone(store)]
        count = (events - store.value("SELECT count(*) FROM events")) // 3
        for number, at in enumerate(np.linspace(now - 29 * 86400, now, count).tolist()):
            add_visit(store, ids[number % len(ids)], at, f"door {number % 8}", direction="in")


def commands(rig, photo):
    site = rig.site
    for words in ("--help", "status", "events --since 1h", "events --json", "people", "report"):
        yield f"`{words}`", timed(lambda words=words: site.cli(*words.split()))
    for command in ("detect", "identify"):
        yield f"`{command}`, 640 px; 4K", timed(lambda command=command: site.cli(command, photo))
    yield (
        "`enrol`, one photo",
        timed(lambda: site.cli("enrol", "Grace", footage.HOPPER, "--force"), 1),
    )
    yield "`forget`", timed(lambda: site.cli("forget", "Grace", "--yes"), 1)
    yield "`forget`, searching 1,000 unnamed faces", forget_among_strangers(site, 1000)
    yield "`backup`", timed(lambda: site.cli("backup", rig.folder / "backup"), 1)
    (rig.folder / "backup").unlink()
    upload = {"data": {"name": "Grace"}, "files": {"photos": footage.HOPPER.read_bytes()}}
    api = site.api("--admin", name=photo.name)
    api.post("/api/people", **upload)
    site.cli("forget", "Grace", "--yes")
    yield "Enrolling one more through the API", timed(lambda: api.post("/api/people", **upload), 1)
    site.cli("forget", "Grace", "--yes")


def pages(site):
    with browser.chromium() as chromium:
        page = browser.sign_in(chromium.new_page(), site.cli("console").stdout)
        for name in ("Visits", "People", "Presence", "Live"):
            link, heading = (
                page.get_by_role("link", name=name, exact=True).first,
                page.locator("h1", has_text=name),
            )
            yield (
                f"Console: {name}",
                timed(lambda link=link, heading=heading: (link.click(), heading.wait_for()), 1),
            )


def feed(site):
    last = site.status().seq
    with site.subscribe() as events:
        yield (
            "Replay, events a second",
            round(last / timed(lambda: until(lambda: any(e.seq >= last for e in events)), 1)),
        )


def delivery(rig, traffic):
    """In the recogniser's own process a commit wakes the feed, so that is what is repeated here."""

    server, delays = FeedServer(make_private_folder(rig.folder / "feed"), Feed(), Status), []
    server.start()
    with (
        Store.open(rig.folder / "feed") as store,
        subscribe(local_endpoint(store.folder), 0) as events,
    ):
        events.get(0.5)
        for _ in range(1000):
            history.append(store, history.Entry("camera.online", camera="door"))
            delays.append(timed(lambda: (server.wake(), events.get()), 1))
            time.sleep(0.005)
    server.stop()
    yield "Commit to delivery, ms at the 99th percentile", 1000 * float(np.quantile(delays, 0.99))
    yield "Visits a second into one hub", 300 / traffic.send(time.time() + 10 * np.arange(-300, 0))
    assert len(rig.site.events("visit.ended", "gate")) == 300


def imports(rig):
    folders = sorted((DATA / "lfw").iterdir())
    for count, chosen in ((60, folders[1000:1060]), (600, folders[1100:1700])):
        for folder in chosen:
            shutil.copytree(folder, rig.folder / str(count) / folder.name)
        photos = len(list((rig.folder / str(count)).glob("*/*")))
        yield (
            f"Importing {count} people, {photos} photos, s",
            timed(lambda count=count: rig.site.cli("enrol", "--from", rig.folder / str(count)), 1),
        )


def main():
    with bench() as rig:
        site, traffic, columns = rig.site, Traffic(rig), []
        site.configure(console={}, hub=traffic.hub).start()
        rates = list(delivery(rig, traffic))
        scene = cv2.imread(str(min((DATA / "wider/val").iterdir())))
        for headcount, events, size in (
            (107, 10_000, (640, 480)),
            (10_000, 1_000_000, (3840, 2160)),
        ):
            site.stop()
            grow(site, headcount, events)
            cv2.imwrite(str(photo := rig.folder / f"{headcount}.jpg"), cv2.resize(scene, size))
            columns.append(
                {
                    "Start to ready": timed(site.start, 1),
                    **dict(commands(rig, photo)),
                    **dict(pages(site)),
                }
            )
        rates += [*feed(site), *imports(rig)]
    rows = ((name, *(column[name] for column in columns)) for name in columns[0])
    table(["Seconds", "107 people, 10,000 events", "10,000 people, 1,000,000 events"], rows)
    table(["Measure", "Result"], rates)
