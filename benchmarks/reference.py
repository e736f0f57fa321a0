"""The peers of the whole daemon, as programs: `reference SOURCE GALLERY`, and `reference SOURCE`.

With a gallery it is the pipeline that an OpenCV user would write: five frames a second, a
frame-difference gate, YuNet, nearest-centre tracks and SFace at OpenCV's threshold. Without one
it only decodes, with PyAV.
"""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from tests.rig import MODELS
from watchd.alignment import align
from watchd.recognition import sface

from .scenes import YuNet


@dataclass
class Track:
    face: np.ndarray
    position: float
    calls: int = 0
    person: str | None = None
    best: tuple = (-1,)  # similarity, position and box


def _gallery(folder, describer):
    yunet, vectors = YuNet(1), {}
    for entry in sorted(folder.iterdir()):
        path = min(entry.iterdir()) if entry.is_dir() else entry
        if len(faces := yunet(image := cv2.imread(str(path)))):
            face = faces[np.abs(faces[:, 0] + faces[:, 2] / 2 - image.shape[1] / 2).argmin()]
            vectors[entry.stem] = describer.infer(align(image, face[4:].reshape(5, 2)))
    return list(vectors), np.array(list(vectors.values()))


def _follow(tracks, face, position):
    def distance(track):
        return np.linalg.norm(track.face[:2] + track.face[2:4] / 2 - face[:2] - face[2:4] / 2)

    near = [t for t in tracks if 0 < position - t.position < 1 and distance(t) < 1.2 * face[2]]
    if not near:
        tracks.append(Track(face, position))
    track = min(near, key=distance, default=tracks[-1])
    track.face, track.position = face, position
    return track


def watch(source, folder):
    describer, yunet, tracks, previous = sface.load(MODELS), YuNet(), [], None
    names, vectors = _gallery(folder, describer)
    video = cv2.VideoCapture(source, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    rate, index, started = video.get(cv2.CAP_PROP_FPS), -1, time.process_time()
    print("ready", flush=True)
    while video.grab():
        if (index := index + 1) % round(rate / 5):
            continue
        image = video.retrieve()[1]
        small = cv2.cvtColor(cv2.resize(image, (160, 120)), cv2.COLOR_BGR2GRAY)
        moved = previous is None or (cv2.absdiff(small, previous) > 20).mean() > 0.002
        previous = small
        for face in yunet(image) if moved else ():
            track = _follow(tracks, face, index / rate)
            if face[2] >= 40 and track.calls < (6 if track.person else 12):
                track.calls += 1
                scores = vectors @ describer.infer(align(image, face[4:].reshape(5, 2)))
                if scores.max() > track.best[0]:
                    track.best = scores.max(), track.position, face[:4].tolist()
                    track.person = names[scores.argmax()] if scores.max() >= 0.363 else None
    visit = {"type": "visit.ended", "visit": "-"}
    events = [
        {**visit, "person": t.person, "position": t.best[1], "box": t.best[2]}
        for t in tracks
        if t.calls
    ]
    print(json.dumps({"seconds": time.process_time() - started, "events": events}))


def decode(source):
    with av.open(source, container_options={"rtsp_transport": "tcp"}) as container:
        container.streams.video[0].cctx.thread_count = 1
        print("ready", flush=True)
        for _ in container.decode(video=0):
            pass


if __name__ == "__main__":
    cv2.setNumThreads(1)
    watch(sys.argv[1], Path(sys.argv[2])) if sys.argv[2:] else decode(sys.argv[1])
