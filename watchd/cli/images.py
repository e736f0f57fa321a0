"""`watchd detect` and `watchd identify`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from watchd import urls
from watchd.errors import WatchdError

from .common import ConfigFile, Json, complain, emit, say

if TYPE_CHECKING:
    import numpy as np

    from watchd.detection.detector import Detector, Face

__all__ = ["detect", "identify"]

Images = Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Photos or videos.")]
MinFace = Annotated[int, typer.Option(min=10, help="The narrowest face to find, in pixels.")]
Draw = Annotated[
    bool, typer.Option("--draw", help="Save annotated copies as NAME-faces.jpg or .mp4.")
]
Out = Annotated[Path, typer.Option(help="The folder for --draw.")]
Weights = Annotated[Path | None, typer.Option(help="A detector from `watchd train`.")]
Naming = Callable[["Detector", "np.ndarray", "Face"], dict[str, Any]]


def _words(face: dict[str, Any]) -> str:
    line = f"  box {face['box']}  score {face['score']:.2f}"
    if "person" not in face:
        return line
    line += (
        f"  {face['person']} ({face['confidence']:.2%})"
        if face["person"]
        else f"  no name: {face['reason']}"
    )
    if face["shortfall"]:
        line += f"\n    {face['shortfall']}"
    nearest = ", ".join(
        f"{other['person']} {other['similarity']:.2f}" for other in face["candidates"]
    )
    return f"{line}\n    nearest: {nearest}" if nearest else line


class _Examiner:
    def __init__(
        self,
        min_face: int,
        weights: Path | None,
        json: bool,
        out: Path | None,
        naming: Naming | None,
    ) -> None:
        from watchd.detection.detector import Detector

        self._detector = Detector(min_face, weights=weights)
        self._json, self._out, self._naming = json, out, naming

    def _report(self, heading: dict[str, Any], image: "np.ndarray") -> "np.ndarray":
        from watchd import drawing

        self._detector.warm_up()
        faces = []
        for face in self._detector.detect(image):
            fields = {
                "box": face.box,
                "score": round(face.score, 4),
                "landmarks": face.landmarks.round(1).tolist(),
            }
            faces.append(
                fields | (self._naming(self._detector, image, face) if self._naming else {})
            )
        if self._json:
            emit({**heading, "faces": faces})
        else:
            title = " at ".join(map(str, heading.values()))
            say(
                "\n".join(
                    [
                        f"{title}: {len(faces)} face{'' if len(faces) == 1 else 's'}",
                        *map(_words, faces),
                    ]
                )
            )
        for found in faces if self._out else ():
            label = found.get("person") or found.get("reason") or f"{found['score']:.2f}"
            drawing.mark(image, found["box"], label, landmarks=found["landmarks"])
        return image

    def _copy_name(self, path: Path, suffix: str) -> Path:
        assert self._out
        self._out.mkdir(parents=True, exist_ok=True)
        target, count = self._out / f"{path.stem}-faces{suffix}", 1
        while target.exists():
            count += 1
            target = target.with_stem(f"{path.stem}-faces-{count}")
        complain(f"writing {target}")
        return target

    def _frames(self, file: str) -> Iterator[tuple[float, "np.ndarray"]]:
        from watchd.capture.source import read_file

        for frame in read_file(Path(file)):
            yield (
                frame.position,
                self._report({"file": file, "position": round(frame.position, 3)}, frame.whole()),
            )

    def _photo(self, file: str) -> None:
        from watchd import drawing
        from watchd.photos import read_photo

        image = self._report({"file": file}, read_photo(Path(file)))
        if self._out:
            drawing.save_picture(self._copy_name(Path(file), ".jpg"), image)

    def examine(self, files: list[str]) -> None:
        from watchd import drawing
        from watchd.photos import is_video

        failed = False
        for file in files:
            try:
                urls.check_path(file)
                if not is_video(Path(file)):
                    self._photo(file)
                elif self._out and Path(file).is_file():
                    drawing.write_video(self._copy_name(Path(file), ".mp4"), self._frames(file))
                else:
                    for _ in self._frames(file):
                        pass
            except WatchdError as error:
                complain(f"watchd: {error}")
                failed = True
        if failed:
            raise typer.Exit(1)


def detect(
    images: Images,
    min_face: MinFace = 40,
    json: Json = False,
    draw: Draw = False,
    out: Out = Path(),
    weights: Weights = None,
) -> None:
    """Find the faces in photos or videos."""
    _Examiner(min_face, weights, json, out if draw else None, None).examine(images)


def identify(
    images: Images,
    min_face: MinFace = 40,
    json: Json = False,
    draw: Draw = False,
    out: Out = Path(),
    config_file: ConfigFile = None,
) -> None:
    """Name the faces in photos, or show the nearest people and what fell short."""
    from watchd.config import load_config
    from watchd.enrolment.identifier import Identifier
    from watchd.store.database import Store

    config = load_config(config_file)
    with Store.open() as store:
        identifier = Identifier(store, config.recognition)
        _Examiner(
            min_face, config.detection.weights, json, out if draw else None, identifier.identify
        ).examine(images)
