"""Many live 360p cameras with a visitor a minute each. The camera server shares the machine."""

import threading
import time

import numpy as np

from tests.rig import until

from .bench import ARRIVES, CLIP, bench, cpu_over, megabytes
from .report import percent, table


def hold(rig, count, seconds):
    site, minute, heard = rig.site, rig.minute(), []
    names = [f"door-{count}-{number}" for number in range(count)]
    streams = {
        name: rig.rtsp.publish(name, *minute, skip=60 * n / count) for n, name in enumerate(names)
    }
    site.configure(console={}, cameras={name: {"url": rig.rtsp.url(name)} for name in names})
    started = time.monotonic()
    site.start()
    start_up = time.monotonic() - started
    until(
        lambda: [camera.state for camera in site.status().cameras.values()] == ["online"] * count,
        60,
    )

    def listen():
        with site.subscribe(None) as feed:
            while site.process.poll() is None:
                if (
                    (event := feed.get(0.5))
                    and event.type == "visit.identified"
                    and event.person == "Eileen"
                ):
                    heard.append((event.camera, time.time()))

    (listener := threading.Thread(target=listen)).start()
    began = time.time() + 1
    (cpu,) = cpu_over(seconds + 5, site.processes().values())
    memory, dropped = megabytes(site), sum(c.dropped for c in site.status().cameras.values())
    site.stop()
    listener.join()
    delays = []
    for name, stream in streams.items():
        stream.stop()
        for arrival in (lap + CLIP + ARRIVES for lap in stream.laps):
            if began < arrival < began + seconds:
                delays.append(
                    min(
                        (at - arrival for c, at in heard if c == name and at > arrival),
                        default=np.inf,
                    )
                )
    named, quick = (np.less(delays, limit) for limit in (4, 1))
    timing = percent(quick.mean(), 0), f"{1000 * np.median(delays):.0f}"
    return count, f"{named.sum()} of {len(delays)}", *timing, dropped, cpu, round(memory), start_up


def main():
    headings = (
        "Visits named",
        "Within 1 s",
        "Median ms",
        "Frames dropped",
        "Cores",
        "MB",
        "Start, s",
    )
    with bench() as rig:
        table(["Cameras", *headings], (hold(rig, count, 60) for count in (1, 32, 48)))
