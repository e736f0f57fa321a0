"""YuNet as a labeller: landmarks for known faces, and faces that the labels miss."""

from pathlib import Path

import cv2
import numpy as np

__all__ = ["FILE_NAME", "Teacher"]

FILE_NAME = "face_detection_yunet_2023mar.onnx"
_VIEW = 160
_MIRRORED = [1, 0, 2, 4, 3]


class Teacher:
    def __init__(self, model: Path) -> None:
        self._yunet = cv2.FaceDetectorYN.create(str(model), "", (_VIEW, _VIEW), 0.5)

    def faces(self, image: np.ndarray) -> np.ndarray:
        """Rows of box, five landmarks and score, in a BGR image."""
        self._yunet.setInputSize((image.shape[1], image.shape[0]))
        found = self._yunet.detect(image)[1]
        return np.zeros((0, 15)) if found is None else found

    def landmarks(self, image: np.ndarray, box: np.ndarray) -> np.ndarray | None:
        """(5, 2), averaged over two sizes and their mirror images to cut the teacher's noise."""
        centre, size = box[:2] + box[2:] / 2, np.sqrt(box[2] * box[3])
        votes = []
        for shown, mirror in ((64, 1), (64, -1), (96, 1), (96, -1)):
            zoom = np.array([mirror, 1]) * shown / size
            shift = _VIEW / 2 - zoom * centre
            # OpenCV puts pixel centres, not corners, at whole numbers.
            matrix = np.column_stack([np.diag(zoom), shift + zoom / 2 - 0.5])
            view = cv2.warpAffine(image, matrix, (_VIEW, _VIEW), borderMode=cv2.BORDER_REPLICATE)
            for face in self.faces(view):
                if np.abs(face[:2] + face[2:4] / 2 - _VIEW / 2).max() < 0.25 * shown:
                    points = (face[4:14].reshape(5, 2) - shift) / zoom
                    votes.append(points if mirror == 1 else points[_MIRRORED])
                    break
        if len(votes) < 3 or np.std(votes, axis=0).mean() > 0.05 * size:
            return None
        return np.asarray(np.mean(votes, axis=0))
