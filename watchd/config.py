"""The TOML config, checked."""

import difflib
import ipaddress
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from . import paths, urls
from .errors import WatchdError
from .text import clean_name

__all__ = ["Camera", "Config", "Feed", "Recognition", "Storage", "cameras_from", "load_config"]

_MAX_BYTES = 1 << 20


def _checked(check: Any) -> AfterValidator:
    """Pydantic adds the key to a ValueError only."""

    def validate(value: str) -> str:
        try:
            return check(value) or value
        except WatchdError as error:
            raise ValueError(str(error)) from None

    return AfterValidator(validate)


Name = Annotated[str, _checked(clean_name)]
Source = Annotated[str, AfterValidator(str.strip), _checked(urls.check_source)]


def _beside_config(path: str, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "."), os.path.expanduser(path)).absolute()


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(key, cls.model_fields, 1, 0)[0]
                raise ValueError(f"unknown key {key!r}; the nearest valid one is {nearest!r}")
        return table


class Login(Section):
    username: str | None = None
    password: str | None = Field(None, repr=False)
    password_file: str | None = None
    credential: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_password(cls, table: Any, info: ValidationInfo) -> Any:
        """Files are read once, by the process that loads the config."""
        if not isinstance(table, dict):
            return table
        given = [key for key in ("password", "password_file", "credential") if table.get(key)]
        if len(given) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}")
        if given in ([], ["password"]):
            return table
        name = str(table[given[0]])
        path = _beside_config(name, info) if given == ["password_file"] else paths.credential(name)
        try:
            password = path.read_text("utf-8-sig").strip("\r\n")
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "it isn't UTF-8 text")
            raise ValueError(f"{given[0]}: can't read {path}: {cause}") from None
        return {**table, "password": password, given[0]: None}


class Camera(Login):
    url: Source = Field(repr=False)
    min_face: int = Field(40, ge=20, le=2000)
    verify_tls: bool = True

    @field_validator("url")
    @classmethod
    def _file_beside_config(cls, url: str, info: ValidationInfo) -> str:
        return str(_beside_config(url, info)) if urls.kind_of(url) == "file" else url

    @property
    def kind(self) -> urls.Kind:
        return urls.kind_of(self.url)


class Feed(Section):
    endpoint: str | None = None

    @field_validator("endpoint")
    @classmethod
    def _bindable(cls, endpoint: str | None) -> str | None:
        if endpoint is None or (endpoint.startswith("ipc:///") and len(endpoint.encode()) < 100):
            return endpoint
        parts = urlsplit(endpoint)
        if parts.scheme != "tcp" or not parts.hostname or not 0 < (parts.port or 0) < 65535:
            raise ValueError("write it as tcp://ADDRESS:PORT, or as ipc:///PATH under 100 bytes")
        return endpoint.replace("://localhost:", "://127.0.0.1:")

    @property
    def beyond_loopback(self) -> bool:
        if self.endpoint is None or self.endpoint.startswith("ipc:"):
            return False
        return not is_loopback(urlsplit(self.endpoint).hostname or "")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Detection(Section):
    weights: Path | None = None

    @field_validator("weights")
    @classmethod
    def _existing(cls, weights: Path | None, info: ValidationInfo) -> Path | None:
        if weights is not None and not (weights := _beside_config(str(weights), info)).is_file():
            raise ValueError(f"{weights}: no such file")
        return weights


class Recognition(Section):
    describer: Literal["sface", "builtin"] = "sface"
    wrong_name_rate: float = Field(0.001, ge=1e-6, le=0.1)


class Storage(Section):
    event_days: float = Field(30, gt=0, le=36500)
    picture_days: float = Field(7, ge=0, le=36500)
    max_megabytes: float = Field(2000, ge=1, le=1e9)


class Config(Section):
    workers: int = Field(1, ge=1, le=64)
    cameras: dict[Name, Camera] = {}
    feed: Feed = Feed()
    detection: Detection = Detection()
    recognition: Recognition = Recognition()
    storage: Storage = Storage()

    @property
    def secrets(self) -> set[str]:
        cameras = self.cameras.values()
        in_urls = (secret for camera in cameras for secret in urls.secrets_in(camera.url))
        return {*in_urls, *(camera.password for camera in cameras if camera.password)}

    def for_trial(self) -> "Config":
        """Only what bears on who is seen and named: a trial listens nowhere and delivers nothing."""
        return Config(
            workers=self.workers,
            cameras=self.cameras,
            detection=self.detection,
            recognition=self.recognition,
        )

    def with_cameras(self, cameras: dict[str, Camera]) -> Self:
        return self.model_copy(update={"cameras": cameras})


def load_config(path: Path | None = None) -> Config:
    """Read `path`. Without one, read the usual file if it exists."""
    if path is None:
        path = paths.config_file()
        if not os.path.exists(path):
            return Config()
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise WatchdError(f"{path}: a config can be at most 1 MB")
        table = tomllib.loads(data.decode("utf-8-sig"))
        return Config.model_validate(table, context={"folder": path.parent})
    except OSError as error:
        raise WatchdError(f"can't read the config {path}: {error.strerror}") from None
    except UnicodeError:
        raise WatchdError(f"{path} isn't UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise WatchdError(f"{path} isn't valid TOML: {error}") from None
    except ValidationError as error:
        raise WatchdError(f"{path}: {_first_mistake(error)}") from None


def _first_mistake(error: ValidationError) -> str:
    first = error.errors()[0]
    key = ".".join(str(part) for part in first["loc"] if part != "[key]")
    cause = first["msg"].removeprefix("Value error, ")
    return f"{key}: {cause}" if key else cause


def cameras_from(sources: list[str]) -> dict[str, Camera]:
    """Cameras for sources given on the command line, named after their file, host or device."""
    cameras: dict[str, Camera] = {}
    for source in sources:
        urls.check_source(source.strip())
        camera = Camera(url=source)
        if camera.kind == "network":
            stem = urlsplit(urls.public(camera.url)).hostname or "camera"
        else:
            stem = f"video{source}" if source.isdecimal() else Path(source).stem
        name = stem = clean_name(os.fsencode(stem[:100]).decode(errors="replace") or "camera")
        repeats = 1
        while name in cameras:
            repeats += 1
            name = f"{stem}-{repeats}"
        cameras[name] = camera
    return cameras
