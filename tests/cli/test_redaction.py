"""A URL typed in the wrong place gives no secret away."""

import inspect
import json
import random
import subprocess
import sys
from urllib.parse import quote

import psutil
import pytest
import typer

from tests.rig import footage, free_port, until
from watchd import logs, urls
from watchd.cli import redaction
from watchd.cli.commands import app
from watchd.config import load_config
from watchd.errors import WatchdError
from watchd.text import clean_name

HOST = f"127.0.0.1:{free_port()}"
URL = f"rtsp://me:Zq'é//\"@Zq@{HOST}/Zq?pwd=Zq"
SHAPES = [
    "rtsp://me:{}@cam.example:554/live",
    "RTSPS://me:{}@[::1]/live",
    "rtsp:/me:{}@cam.example/live",
    "rtsp//me:{}@cam.example/live",
    "ftp://me:{}@cam.example",
    "rtsp%3A%2F%2Fme%3A{}%40cam.example",
    "me:{}@cam.example/live",
    "//me:{}@cam.example/live",
    "rtsp://me:{}",
    "http://cam.example/video.cgi?user=me&pwd={}",
    "http://cam.example:8080/video.cgi?pwd={}",
    "http://me:Zq@cam.example/video.cgi?token={}",
    "cam.example/video.cgi?pwd={}",
    "https://ntfy.example/{}",
]


def addresses(seed):
    rng = random.Random(seed)
    for _ in range(20):
        password = "Zq" + "Zq".join(rng.choices("@:/#%?&=é[]'\"\\;", k=3)) + "Zq"
        for shape in SHAPES:
            yield shape.format(quote(password, safe=""))
            if shape != "rtsp://me:{}" and "%" not in shape:  # a raw "@" would make a host
                yield shape.format(password)


@pytest.mark.parametrize("seed", range(5))
def test_every_shape_is_known_for_a_url_and_shown_without_its_secret(seed):
    for address in addresses(seed):
        assert "Zq" not in urls.public(address), address
        for check in (urls.check_path, clean_name):
            with pytest.raises(WatchdError, match="is a URL, where") as caught:
                check(address)
            assert "Zq" not in str(caught.value), address


@pytest.mark.parametrize(
    "text", ["ada@example.com", "Door: north @ HQ", "10:30@2x.jpg", "AC/DC", "Who?", "http", "a:/b"]
)
def test_ordinary_names_and_paths_are_not_urls(text):
    assert clean_name(text) == text
    urls.check_path(text)


def test_a_short_password_garbles_nothing(monkeypatch, capsys):
    monkeypatch.setattr(logs, "_secrets", [])
    monkeypatch.setattr(logs, "_stand_ins", {})
    monkeypatch.setattr(sys, "stdout", sys.stdout)
    monkeypatch.setattr(sys, "stderr", sys.stderr)
    for password in ("a", "1", "door", "person"):
        redaction.hide_address(f"rtsp://me:{password}@cam/1")
    assert logs.scrub("a camera at door 1") == "a camera at door 1"
    assert logs.scrub("me:a@cam?pwd=1&b") == "me:***@cam?pwd=***&b"
    print(json.dumps({"person": "a", "file": "rtsp://me:person@cam/1"}))
    assert capsys.readouterr().out == '{"person": "a", "file": "rtsp://cam"}\n'


def misuses(command, words=()):
    """A command line for each parameter that takes a path, with the URL in its place."""
    hints = inspect.signature(command.callback).parameters if command.callback else {}
    takers = [p for p in command.params if not getattr(p, "is_flag", False)]
    required = [p for p in takers if p.required]
    for target in [p for p in takers if "Path" in str(hints[p.name].annotation)]:
        line = list(words)
        for parameter in [p for p in takers if p in required or p is target]:
            value = URL if parameter is target else "1"
            option = parameter.param_type_name == "option"
            line.append(f"{parameter.opts[0]}={value}" if option else value)
        yield line
    for name, inner in getattr(command, "commands", {}).items():
        yield from misuses(inner, (*words, name))


def test_every_path_of_every_command_refuses_a_url(site):
    """In one process, since there are dozens."""
    lines = list(misuses(typer.main.get_command(app)))
    script = (
        "import contextlib, json, sys\n"
        "from watchd.cli.app import main\n"
        "for sys.argv[1:] in json.load(sys.stdin):\n"
        "    with contextlib.suppress(SystemExit): main()"
    )
    said = subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps(lines),
        env=site.env,
        cwd=site.folder,
        capture_output=True,
        text=True,
    ).stderr.splitlines()
    assert len(lines) > 20
    assert said == [f"watchd: rtsp://{HOST} is a URL, where a file or folder was expected"] * len(
        lines
    )
    assert [path.name for path in site.folder.iterdir()] == ["config"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([URL], "No such command"),
        (["status", URL], "unexpected extra argument"),
        (["detect", "a.jpg", f"--min-face={URL}"], "--min-face"),
        (["run", f"-c{URL}"], "where a file"),
        (["detect", "--json", URL], "where a file"),
        (["events", "--since", URL], "can't read the time"),
        (["forget", URL, "--yes"], "nobody is enrolled"),
        (["enrol", URL, footage.COLLINS], "where a name"),
        (["console", "--user", URL], "where a name"),
        (["console", "token", URL], "where a name"),
        (["keys", "add", URL, "key"], "where a name"),
        (["keys", "add", "node", "key", "--camera", URL], "where a name"),
    ],
    ids=lambda value: str(value).replace(repr(URL), "URL")[:30],
)
def test_a_misplaced_url_is_neither_echoed_nor_stored(site, words, said):
    result = site.cli(*words, status=None)
    assert result.returncode
    assert said in result.stderr
    assert b"Zq" not in (result.stdout + result.stderr).encode() + site.stored_bytes()


def test_the_process_list_shows_only_the_host(site):
    script = "from watchd.cli.redaction import hide_arguments; hide_arguments(); input()"
    command = [sys.executable, "-c", script, "run", f"--config={URL}"]
    with subprocess.Popen(command, env=site.env, stdin=subprocess.PIPE) as waiting:
        shown = psutil.Process(waiting.pid).cmdline
        until(lambda: " ".join(shown()).strip() == f"watchd run --config=rtsp://{HOST}")
        waiting.communicate(b"\n")


@pytest.mark.parametrize(
    "text",
    [
        "[detection]\nweights = URL",
        "[cameras.URL]\nurl = 'rtsp://cam.example'",
        "[cameras.a]\nURL = 1",
        "[cameras.a]\nurl = 'rtsp://cam.example'\npassword_file = URL",
        "[cameras.a]\nurl = 'rtsp://cam.example'\ncredential = URL",
        "[cameras.URL]\n[cameras.URL]",
        "[console]\nhost = URL",
        "[hub]\nendpoint = URL",
        "[hub]\nendpoint = 'tcp://me:Zq'",
        "[webhooks.a]\nurl = 'https://hook.example'\nca_file = URL",
        "[webhooks.a]\nurl = 'https://hook.example'\ntypes = [URL]",
    ],
)
def test_a_misplaced_url_in_the_config(tmp_path, text):
    path = tmp_path / "watchd.toml"
    path.write_text(text.replace("URL", '"tcp://me:Zq/Zq@cam.example:554/live?pwd=Zq"'))
    with pytest.raises(WatchdError) as caught:
        load_config(path)
    assert "Zq" not in str(caught.value).replace(str(tmp_path), "")
