"""Roles, links, the sign-in limits and the accounts file."""

import hashlib
import json
import time

import httpx
import pytest
from fastapi import HTTPException

from tests.rig import browser, until
from watchd.console.accounts import Accounts
from watchd.console.sessions import Attempts
from watchd.errors import Damaged

PASSWORD, YEAR = "correct horse", 365 * 86400


@pytest.fixture
def accounts(tmp_path, monkeypatch):
    monkeypatch.setattr("watchd.console.accounts._COST", 4)
    return Accounts(tmp_path)


@pytest.fixture
def set_clock(monkeypatch):
    """Moves the wall clock this many seconds from the truth."""
    true = time.time
    return lambda offset: monkeypatch.setattr(time, "time", lambda: true() + offset)


def invited(accounts, name, role=None):
    grant = accounts.look_up(accounts.invite(name, role), "link")
    return grant.name, grant.role


def join(accounts, name, role=None):
    return accounts.accept(accounts.invite(name, role), PASSWORD)[1]


def test_only_admin_is_an_admin_unasked(accounts):
    roles = [invited(accounts, name)[1] for name in ("desk", " ADMIN ", "administrator")]
    assert roles == ["viewer", "admin", "viewer"]


@pytest.mark.parametrize("name", ["desk", "admin"])
@pytest.mark.parametrize("role", ["viewer", "admin"])
def test_a_link_keeps_the_role_whether_the_last_was_unused_expired_or_used(
    accounts, set_clock, name, role
):
    first = accounts.invite(name, role)
    assert invited(accounts, name.upper()) == (name, role)
    assert accounts.look_up(first, "link") is None
    set_clock(7200)
    accounts.add_token("a change meanwhile", "viewer")
    assert invited(accounts, name) == (name, role)
    join(accounts, name)
    assert invited(accounts, name.title()) == (name, role)


def test_a_demotion_holds_at_once_and_a_promotion_waits_for_its_link(accounts):
    session = join(accounts, "desk", "admin")
    accounts.invite("Desk", "viewer")
    assert accounts.look_up(session, "session") is None
    link = accounts.invite("desk", "admin")
    assert accounts.look_up(accounts.sign_in("desk", PASSWORD), "session").role == "viewer"
    assert accounts.look_up(accounts.accept(link, PASSWORD)[1], "session").role == "admin"


def test_a_revoked_admin_comes_back_as_a_viewer(accounts):
    accounts.invite("desk", "admin")
    accounts.revoke("DESK")
    assert invited(accounts, "desk") == ("desk", "viewer")


@pytest.mark.parametrize("jump", [YEAR, -YEAR])
def test_a_jump_of_the_clock_deletes_nothing_and_prolongs_nothing(accounts, set_clock, jump):
    session, link = join(accounts, "admin"), accounts.invite("desk", None)
    set_clock(jump)
    assert accounts.accept(link, PASSWORD) is None
    misdated = accounts.invite("guest", None)
    assert accounts.sign_in("admin", PASSWORD)
    set_clock(-3600)
    assert accounts.look_up(session, "session").name == "admin"
    assert accounts.look_up(link, "link").name == "desk"
    assert accounts.look_up(misdated, "link") is None


def test_a_file_from_the_first_release_opens(tmp_path):
    hashed = hashlib.scrypt(PASSWORD.encode(), salt=b"00", n=16, r=8, p=3).hex()
    user = {"name": "Desk", "role": "admin", "salt": "00", "cost": 4, "hash": hashed}
    token = {"kind": "token", "name": "https://ha.example/", "role": "viewer", "expires": None}
    book = {"users": {"desk": user}, "grants": {hashlib.sha256(b"secret").hexdigest(): token}}
    (tmp_path / "accounts.json").write_text(json.dumps(book))
    accounts = Accounts(tmp_path)
    assert accounts.look_up(accounts.sign_in("desk", PASSWORD), "session").role == "admin"
    assert accounts.look_up("secret", "token").role == "viewer"
    accounts.revoke(token["name"])
    assert accounts.listing() == [("user", "Desk", "admin")]


def test_a_file_cut_anywhere_is_refused_and_left_alone(accounts, tmp_path):
    join(accounts, "admin")
    path = tmp_path / "accounts.json"
    whole = path.read_bytes()
    for damaged in [*(whole[:size] for size in range(0, len(whole), 7)), bytes(len(whole)), b"[]"]:
        path.write_bytes(damaged)
        with pytest.raises(Damaged, match="is damaged: put back a copy"):
            accounts.invite("admin", None)
        assert path.read_bytes() == damaged


def test_forgiving_a_name_leaves_the_guesses_at_others():
    attempts = Attempts()
    for number in range(50):
        attempts.failed(f"host {number // 5}", "desk")
    for number in range(15):
        attempts.failed("host 0", f"name {number // 5}")
    for pair in [("elsewhere", "desk"), ("host 0", "someone")]:
        with pytest.raises(HTTPException):
            attempts.check(*pair)
    attempts.forgive("desk")
    for pair in [("elsewhere", "desk"), ("host 0", "desk"), ("host 0", "someone")]:
        attempts.check(*pair)
    with pytest.raises(HTTPException):
        attempts.check("host 0", "name 0")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--viewer"], "viewer, a viewer"),
        (["--viewer", "--user", "admin"], "admin, a viewer"),
        (["--user", "desk", "--admin"], "desk, an admin"),
    ],
)
def test_the_command_says_whose_link_it_is(site, options, said):
    assert f"password of {said}." in site.cli("console", *options).stderr


@pytest.mark.program("chromium")
def test_the_page_says_whose_link_it_is(site):
    link = site.configure(console={}).start().cli("console", "--user", "<b>desk").stdout.strip()
    with browser.chromium() as chromium:
        page = chromium.new_page()
        page.goto(link)
        assert "for <b>desk, a viewer" in page.get_by_text("This link is for").inner_text()
        browser.sign_in(page, link).goto(link)
        assert "used or has expired" in page.locator("form").get_by_role("alert").inner_text()


def test_damaged_files_are_reported_and_let_nobody_in(site):
    api, path = site.configure(console={}).start().api(), site.state / "accounts.json"
    whole = path.read_bytes()
    path.write_bytes(whole[:-20])
    (line,) = site.cli("console", status=1).stderr.splitlines()
    guess = {"name": "admin", "password": PASSWORD}
    for answer in (
        api.get("/api/status"),
        httpx.post(api.base_url.join("/api/session"), json=guess, trust_env=False),
    ):
        assert (answer.status_code, f"watchd: {answer.json()['detail']}") == (503, line)
    assert "is damaged: put back" in until(lambda: site.status().degraded.get("accounts"))
    path.write_bytes(whole)
    until(lambda: "accounts" not in site.status().degraded)
    assert api.get("/api/status").status_code == 200

    (site.state / "console.url").write_bytes(b"\0\xff")
    result = site.cli("console")
    assert "console.url is damaged" in result.stderr
    assert result.stdout.startswith(f"http://127.0.0.1:{site.port}/#/welcome/")
