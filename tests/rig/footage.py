"""Rendered doorway video, encoded as cameras encode it."""

from fractions import Fraction

import av
import cv2

from watchd.demo import scene

COLLINS, HOPPER = scene.ENROLLED, scene.STRANGER


def walker(portrait=COLLINS, start=0.6, end=3.4, path=(290, 160), **options):
    return scene.Walker(cv2.imread(str(portrait)), start, end, path, (50, 110, 215), **options)


def frames(walkers, seconds):
    return (image for _, image in scene.render(walkers, seconds))


def encode(path, images, codec="libx264", size=None, pixels="yuv420p", rotation=0, **options):
    """With a keyframe each second, and no B-frames unless `options` ask."""
    settings = {"g": str(scene.RATE), "bf": "0", "preset": "superfast", "crf": "22"} | options
    if codec == "libx265":
        settings |= {"x265-params": "log-level=none:bframes=0:pools=1:open-gop=0"}
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, scene.RATE, settings if "libx" in codec else {})
        if rotation:
            stream.set_display_rotation(rotation)
        for index, image in enumerate(images):
            if size:
                image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            if not index:
                stream.cctx.height, stream.cctx.width = image.shape[:2]
                stream.cctx.pix_fmt = pixels
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts, frame.time_base = index, Fraction(1, scene.RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
