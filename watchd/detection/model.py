"""The trained cascade and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np

from watchd.errors import Damaged, WatchdError
from watchd.numerics.network import Layer
from watchd.numerics.ppca import PPCA

__all__ = ["SHIPPED", "Model", "Thresholds", "layer_arrays", "read_layers"]

SHIPPED = Path(__file__).parent / "cascade.npz"
_NETWORKS = ("coarse", "glance", "verifier")
_TEMPLATES = ("faces", "others")
_REMEDY = "copy it again, or leave `weights` out to use the shipped one"


class Thresholds(NamedTuple):
    """The log-odds that a window needs to pass each stage."""

    coarse: float
    matcher: float
    glance: float
    verifier: float
    matcher_weight: float  # of the likelihood ratio, when it is added to the coarse score


@dataclass(frozen=True)
class Model:
    coarse: list[Layer]
    faces: list[PPCA]
    others: list[PPCA]
    glance: list[Layer]
    verifier: list[Layer]
    thresholds: Thresholds

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"thresholds": np.array(self.thresholds)}
        for name in _NETWORKS:
            arrays.update(layer_arrays(name, getattr(self, name)))
        for name in _TEMPLATES:
            for index, template in enumerate(getattr(self, name)):
                arrays.update(template.to_arrays(f"{name}.{index}"))
        with path.open("wb") as file:
            np.savez_compressed(file, **arrays)

    @classmethod
    def load(cls, path: Path = SHIPPED) -> Self:
        try:
            with path.open("rb") as file:
                return cls._read(file, path)
        except OSError as error:
            raise WatchdError(f"can't read the detector {path}: {error.strerror}") from None

    @classmethod
    def _read(cls, file: BinaryIO, path: Path) -> Self:
        try:
            with np.load(file) as arrays:
                return cls._from_arrays(dict(arrays))
        except Exception:  # zipfile, zlib and NumPy each have errors of their own for this
            remedy = "install watchd again" if path == SHIPPED else _REMEDY
            raise Damaged(
                f"{path} is damaged, or is not a detector from `watchd train`: {remedy}"
            ) from None

    @classmethod
    def _from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        parts: dict[str, Any] = {name: read_layers(name, arrays) for name in _NETWORKS}
        for name in _TEMPLATES:
            count = sum(key.startswith(name) and key.endswith(".mean") for key in arrays)
            parts[name] = [PPCA.from_arrays(f"{name}.{index}", arrays) for index in range(count)]
        return cls(**parts, thresholds=Thresholds(*arrays["thresholds"].tolist()))


def layer_arrays(name: str, layers: list[Layer]) -> dict[str, Any]:
    arrays = {f"{name}.strides": np.array([layer.stride for layer in layers])}
    for index, layer in enumerate(layers):
        arrays[f"{name}.{index}.weights"] = layer.weights.astype(np.float16)
        arrays[f"{name}.{index}.bias"] = layer.bias
    return arrays


def read_layers(name: str, arrays: dict[str, np.ndarray]) -> list[Layer]:
    return [
        Layer(arrays[f"{name}.{index}.weights"], arrays[f"{name}.{index}.bias"], int(stride))
        for index, stride in enumerate(arrays[f"{name}.strides"])
    ]
