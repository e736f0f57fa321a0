"""Cuts the aligned crop of a face out of a frame."""

import cv2
import numpy as np

from watchd.alignment import align
from watchd.detection.detector import Detector, Face
from watchd.messages import Look
from watchd.quality import assess

from .frame import Frame

__all__ = ["look_at"]


def look_at(detector: Detector, frame: Frame, face: Face) -> Look:
    face = detector.refine(frame.luma, face, passes=2)
    height, width = frame.luma.shape
    centre, reach = face.landmarks.mean(axis=0), 1.3 * max(face.box[2:])
    left, top = (np.clip(centre - reach, 0, (width - 2, height - 2)).astype(int) & ~1).tolist()
    right, bottom = (
        np.clip(centre + reach, (left + 2, top + 2), (width, height)).astype(int).tolist()
    )
    crop = align(frame.bgr(left, top, right, bottom), face.landmarks - np.array([left, top]))
    quality = assess(crop, face.landmarks, face.uncertainty, frame.luma.shape)
    return Look(
        crop=cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes(),
        quality=quality.score,
        usable=quality.usable,
        fault=quality.fault,
        box=face.box,
        position=round(frame.position, 3),
    )
