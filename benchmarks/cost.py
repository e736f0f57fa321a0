"""The CPU of all the daemon's processes, beside its peers in the same run."""

import json
import resource
import time

import numpy as np

from tests.rig import doorway, footage, until

from .bench import bench, cpu_over, peer
from .report import table

SECONDS = 14.5  # of the doorway footage


def _run(site, video):
    def children():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    cpu, wall = children(), time.monotonic()
    events = site.json("run", video)
    return children() - cpu, time.monotonic() - wall, events


def crowd(rig):
    blink, runs = footage.encode(rig.folder / "blink.mp4", footage.frames([], 0.1)), []
    for _ in range(5):
        (cpu, wall, events), (start_up, _, _) = _run(rig.site, doorway.VIDEO), _run(rig.site, blink)
        with peer(doorway.VIDEO, rig.gallery) as process:
            reference = json.loads(process.stdout.readline())
        runs.append((cpu - start_up, reference["seconds"], wall))
    ours, theirs, wall = (np.median(runs, axis=0) / SECONDS).tolist()
    outcomes = (
        (name, *doorway.score(found))
        for name, found in (("watchd", events), ("Reference", reference["events"]))
    )
    table(["Doorway", "People", "Given a visit", "Visits", "Named, of 6", "Wrong names"], outcomes)
    rig.site.configure(recognition={"describer": "builtin"})
    print(f"\nWith builtin: {doorway.score(_run(rig.site, doorway.VIDEO)[2])}")
    print(f"`watchd run doorway.mp4`, start-up included: {1 / wall:.1f} times real time")
    return "Crowded doorway, from a file", ours, theirs, ours / theirs


def _live(rig, camera, peer_arguments, seconds):
    site = rig.site.configure(console={}, cameras={"door": camera}).start()
    with peer(camera["url"], *peer_arguments) as process:
        until(lambda: site.status().cameras["door"].state == "online")
        time.sleep(3)
        ours, theirs = cpu_over(seconds, site.processes().values(), [process])
    site.stop()
    return ours, theirs, ours / theirs


def live(rig):
    large, small = rig.minute((1920, 1080), 4_000_000), rig.minute()
    streams = rig.rtsp.publish("large", *large), rig.rtsp.publish("small", *small)
    camera = {"url": rig.rtsp.url("large"), "substream": rig.rtsp.url("small")}
    yield "1080p with a 360p substream, a visitor a minute", *_live(rig, camera, [rig.gallery], 60)
    assert {(visit.person, visit.box[2] > 120) for visit in rig.site.events("visit.ended")} == {
        ("Eileen", True)
    }
    for stream in streams:
        stream.stop()
    for name, clips in (("1080p", large), ("360p", small)):
        stream = rig.rtsp.publish(name, clips[0])
        yield f"Idle {name}, against decoding it", *_live(rig, {"url": rig.rtsp.url(name)}, [], 30)
        stream.stop()


def main():
    with bench() as rig:
        table(["CPU seconds a second", "watchd", "Peer", "Ratio"], [crowd(rig), *live(rig)])
