import random
import re
import tomllib
from urllib.parse import quote, unquote, urlsplit

import pytest
from pydantic import BaseModel

from tests.rig import ROOT
from watchd import config, urls
from watchd.config import Config, load_config
from watchd.errors import WatchdError
from watchd.text import slug

CAMERA = '[cameras."entrée"]\nurl = "rtsp://camera.example/1"\n'


def load(tmp_path, data):
    (tmp_path / "watchd.toml").write_bytes(data if isinstance(data, bytes) else data.encode())
    return load_config(tmp_path / "watchd.toml")


def test_a_byte_order_mark_and_crlf(tmp_path):
    assert load(tmp_path, "\ufeff" + CAMERA.replace("\n", "\r\n")) == load(tmp_path, CAMERA)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            CAMERA + "pasword = 'hunter2'",
            "unknown key 'pasword'; the nearest valid one is 'password'",
        ),
        (CAMERA + "min_face = 3", "cameras.entrée.min_face"),
        (CAMERA + "password = 'hunter2'\npassword_file = 'x'", "give only one"),
        (CAMERA + "password = hunter2", "line 3"),
        (CAMERA + "zones.a.points = [[0, 0], [640, 0], [1, 1]]", "zones.a.points.1.0"),
        ("[cameras.a]\nurl = 'ftp://me:hunter2@camera.example'", "unknown scheme 'ftp'"),
        ("[cameras.a]", "cameras.a.url"),
        ("[feed]\nendpoint = '5570'", "feed.endpoint: write it as tcp://"),
        (CAMERA.encode("utf-16"), "save it as UTF-8"),
        ("#" * (2 << 20), "at most 1 MB"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_is_named_without_the_password(tmp_path, text, said):
    with pytest.raises(WatchdError, match=re.escape(said)) as caught:
        load(tmp_path, text)
    assert "hunter2" not in str(caught.value)


def test_the_example_is_valid_with_everything_switched_on(tmp_path):
    example = (ROOT / "config/watchd.toml").read_text()
    assert load(tmp_path, example) == Config()
    assert load(tmp_path, re.sub(r"(?m)^# ", "", example)).cameras["front-door"].zones


def test_the_docs_list_every_key_and_their_examples_parse():
    page = (ROOT / "docs/configuration.md").read_text()
    models = [v for v in vars(config).values() if isinstance(v, type) and issubclass(v, BaseModel)]
    keys = {key for model in models for key in model.model_fields}
    assert [key for key in keys if not re.search(rf"[`\[.]{key}[`\].]", page)] == []
    for path in ROOT.glob("docs/*.md"):
        for block in re.findall(r"```toml\n(.*?)```", path.read_text(), re.S):
            Config.model_validate(tomllib.loads(block))


@pytest.mark.parametrize("seed", range(20))
def test_any_password_travels_intact_and_is_never_shown(seed):
    rng = random.Random(seed)
    password = "Zq" + "".join(rng.choices("@:/#%?&= é[]a1", k=8))
    bare = "rtsp://camera.example:554/a?b=c"
    encoded = bare.replace("//", f"//me:{quote(password, safe='')}@")
    for url in (urls.with_login(bare, "me", password), urls.with_login(encoded, None, None)):
        assert (urlsplit(url).hostname, unquote(urlsplit(url).password)) == (
            "camera.example",
            password,
        )
    for url in (encoded, bare.replace("//", f"//me:{password}@")):
        assert urls.public(url) == "rtsp://camera.example:554"


def test_slugs_are_safe_and_distinct():
    rng = random.Random(0)
    names = {"".join(rng.choices("aA -_/#+.é민", k=rng.randint(1, 4))) for _ in range(3000)}
    slugs = {slug(name) for name in names}
    assert len(slugs) == len(names)
    assert all(re.fullmatch(r"[a-z0-9_-]+", each) for each in slugs)
