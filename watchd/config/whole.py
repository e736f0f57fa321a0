"""The config as a whole, and reading it from its file."""

import os
import tomllib
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationError

from watchd import paths, urls
from watchd.errors import WatchdError

from .cameras import Camera
from .listeners import Console, Feed, Hub
from .outlets import Mqtt, Webhook
from .section import File, Name, Section

__all__ = ["Config", "Recognition", "Storage", "load_config"]

_MAX_BYTES = 1 << 20


class Detection(Section):
    weights: File | None = None


class Recognition(Section):
    describer: Literal["sface", "builtin"] = "sface"
    wrong_name_rate: float = Field(default=0.001, ge=1e-6, le=0.1)


class Storage(Section):
    event_days: float = Field(default=30, gt=0, le=36500)
    picture_days: float = Field(default=7, ge=0, le=36500)
    max_megabytes: float = Field(default=2000, ge=1, le=1e9)
    clips: bool = True


class Config(Section):
    workers: int = Field(default=1, ge=1, le=64)
    cameras: dict[Name, Camera] = {}
    feed: Feed = Feed()
    hub: Hub | None = None
    console: Console = Console()
    detection: Detection = Detection()
    recognition: Recognition = Recognition()
    storage: Storage = Storage()
    mqtt: Mqtt | None = None
    webhooks: dict[Name, Webhook] = {}

    @property
    def secrets(self) -> set[str]:
        cameras, webhooks = self.cameras.values(), self.webhooks.values()
        addresses = [url for camera in cameras for url in (camera.url, camera.substream) if url]
        addresses += [webhook.url for webhook in webhooks]
        found = [secret for url in addresses for secret in urls.secrets_in(url)]
        given = [
            *(camera.password for camera in cameras),
            *(webhook.secret for webhook in webhooks),
            self.mqtt.password if self.mqtt else None,
        ]
        return {secret for secret in (*found, *given) if secret}

    @property
    def outlets(self) -> dict[str, Mqtt | Webhook]:
        """By the name that status, metrics and bookmarks know each under."""
        webhooks = {f"webhook {name}": webhook for name, webhook in self.webhooks.items()}
        return {"mqtt": self.mqtt, **webhooks} if self.mqtt else {**webhooks}

    def check_files(self) -> None:
        for camera in self.cameras.values():
            if camera.kind == "file" and not os.path.isfile(camera.url):
                cause = "it is a folder" if os.path.isdir(camera.url) else "no such file"
                raise WatchdError(f"{camera.url}: {cause}")

    def for_trial(self) -> "Config":
        """Only what bears on who is seen and named: a trial keeps, serves and delivers nothing."""
        return Config(
            workers=self.workers,
            cameras=self.cameras,
            console=Console(enabled=False),
            detection=self.detection,
            recognition=self.recognition,
            storage=Storage(picture_days=0),
        )

    def with_cameras(self, cameras: dict[str, Camera]) -> Self:
        return self.model_copy(update={"cameras": cameras})


def load_config(path: Path | None = None, credentials: Path | None = None) -> Config:
    """Read `path`. Without one, read the usual file if it exists.

    `credentials` stands in for the service's folder of them.
    """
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
        return Config.model_validate(
            table, context={"folder": path.parent, "credentials": credentials}
        )
    except OSError as error:
        raise WatchdError(f"can't read the config {path}: {error.strerror}") from None
    except UnicodeError:
        raise WatchdError(f"{path} isn't UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise WatchdError(f"{path} isn't valid TOML: {urls.redact(str(error))}") from None
    except ValidationError as error:
        raise WatchdError(f"{path}: {_first_mistake(error)}") from None


def _first_mistake(error: ValidationError) -> str:
    first = error.errors()[0]
    key = ".".join(urls.public(str(part)) for part in first["loc"] if part != "[key]")
    cause = urls.redact(first["msg"].removeprefix("Value error, "))
    return f"{key}: {cause}" if key else cause
