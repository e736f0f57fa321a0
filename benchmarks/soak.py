"""Eight live cameras for 30 minutes under faults, while a week of visits passes at speed."""

import random
import threading
import time

import numpy as np

from tests.rig import until
from tests.rig.servers import Relay

from .bench import bench
from .report import percent, table
from .traffic import Traffic

MINUTES, WARM_UP, CAP = 30, 10, 60
VISITS = 7 * 1000


def _fault(relay, rng):
    if rng.random() < 0.5:
        relay.cut()
    else:
        relay.stalled = True
        time.sleep(rng.uniform(2, 12))
        relay.stalled = False


def _sample(site):
    cameras = [f"door-{number}" for number in range(8)]
    until(lambda: all(site.status().cameras[name].state == "online" for name in cameras))
    processes = site.processes().values()
    disk = sum(path.stat().st_size for path in list(site.state.rglob("*")) if path.is_file())
    # Unlike PSS, this doesn't move with what other programs share.
    memory = sum(process.memory_info().rss for process in processes)
    return (
        memory / 1e6,
        sum(p.num_fds() for p in processes),
        sum(p.num_threads() for p in processes),
        disk / 1e6,
    )


def main():
    with bench() as rig:
        traffic, rng, samples = Traffic(rig), random.Random(0), []
        relays = [rig.keep(Relay(rig.rtsp.port)) for _ in range(8)]
        for number in range(8):
            rig.rtsp.publish(f"door-{number}", *rig.minute(), skip=7 * number)
        cameras = {
            f"door-{n}": {"url": rig.rtsp.url(f"door-{n}", r.port)} for n, r in enumerate(relays)
        }
        site = rig.site.configure(
            console={}, cameras=cameras, hub=traffic.hub, storage={"max_megabytes": CAP}
        )
        processes, began = site.start().processes(), time.time()
        week = np.array_split(np.linspace(began - 7 * 86400, began, VISITS), MINUTES)
        for minute, times in enumerate(week, 1):
            (sending := threading.Thread(target=traffic.send, args=[times.tolist()])).start()
            for _ in range(3):
                _fault(rng.choice(relays), rng)
            sending.join()
            time.sleep(max(8, began + 60 * minute - time.time()))
            samples.append(_sample(site))
        assert site.processes() == processes
        print(f"\nVisits by outcome: {site.status().visits}")
    warm, end = (np.mean(samples[at - 3 : at], axis=0).tolist() for at in (WARM_UP, MINUTES))
    names = "Memory (RSS), MB", "Descriptors", "Threads", "Disk, MB"
    rows = (
        (name, round(a, 1), round(b, 1), percent(b / a - 1))
        for name, a, b in zip(names, warm, end, strict=True)
    )
    table(["", f"Minute {WARM_UP}", f"Minute {MINUTES}", "Growth"], rows)
    print(f"\nMost disk used: {max(sample[3] for sample in samples):.1f} MB, under a cap of {CAP}")
