"""What people do in the console, in Chromium, against the real daemon."""

import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from tests.rig import browser, footage, until
from tests.rig.history import add_person, add_visit
from watchd.store import people

pytestmark = pytest.mark.program("chromium")
expect.set_options(timeout=30_000)


@pytest.fixture
def open_console(site):
    problems = []

    def open_as(*options, **context):
        page = chromium.new_context(**context).new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "console", lambda note: "Security Policy" in note.text and problems.append(note.text)
        )
        own = f"http://127.0.0.1:{site.port}/", "data:"
        page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
        return browser.sign_in(page, site.cli("console", *options).stdout)

    with browser.chromium() as chromium:
        yield open_as
    assert problems == []


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).last.click()


def test_watching_and_naming_a_stranger(enrolled, open_console, two_visitors):
    camera = {"url": two_visitors, "loop": True, "direction": "in"}
    enrolled.configure(console={}, cameras={"<i>door": camera}).start()
    page = open_console()
    expect(page.get_by_alt_text("Live picture of <i>door")).to_be_visible()
    expect(page.locator(".marker.named")).to_have_text("Eileen")
    expect(page.locator(".item", has_text="Eileen").first).to_be_visible()

    click(page, "Visits", "link")
    page.get_by_label("Person").select_option(label="No name")
    page.locator(".item", has_text="Stranger").filter(has_text="clip").last.click()
    until(lambda: page.locator("video").evaluate("video => video.duration > 3"))
    page.get_by_label("This is…").fill("<b>Grace")
    click(page, "Save")
    expect(page.locator("#toast")).to_have_text("This is <b>Grace. The face is enrolled.")
    (correction,) = enrolled.events("visit.corrected")
    assert correction.person == "<b>Grace"
    until(lambda: "<b>Grace" in [event.person for event in enrolled.events("visit.identified")])

    click(page, "Presence", "link")
    expect(page.get_by_role("heading", name="In now: 2")).to_be_visible()
    with page.expect_download() as download:
        click(page, "Download CSV", "link")
    assert "<b>Grace" in download.value.path().read_text("utf-8")
    assert {row["person"] for row in enrolled.json("report")} == {"Eileen", "<b>Grace"}


def test_importing_renaming_merging_and_forgetting(site, open_console, tmp_path):
    staff = tmp_path / "staff"
    (staff / "José").mkdir(parents=True)
    shutil.copy(footage.COLLINS, staff / "José/a.JPG")
    shutil.copy(footage.HOPPER, staff / "O'Neil.jpg")
    (staff / "José/notes.jpg").write_text("not a photo")
    (staff / ".DS_Store").touch()
    site.configure(console={}).start()
    page = open_console()
    expect(page.get_by_text("No camera yet")).to_be_visible()
    click(page, "People", "link")
    page.locator("input[webkitdirectory]").set_input_files(staff)
    expect(page.get_by_text("Done.")).to_be_visible()
    expect(page.get_by_text("staff/José/notes.jpg: not a photo")).to_be_visible()
    click(page, "Close")

    page.get_by_role("button", name="José").click()
    page.get_by_label("Name", exact=True).fill("김민수")
    click(page, "Rename")
    page.get_by_role("button", name="O'Neil").click()
    page.get_by_label("The same person as").select_option(label="김민수")
    click(page, "Merge")
    click(page, "Merge them")
    page.get_by_role("button", name="김민수 2 photos").click()
    click(page, "Forget")
    expect(page.get_by_text("0 visits, 0 pictures (0 from other people's visits)")).to_be_visible()
    click(page, "Forget for good")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    assert site.json("people") == []


def test_importing_groups_a_zip_and_a_muddle(site, open_console, tmp_path):
    for path, photo in {
        "muddle/staff/IMG_1.jpg": footage.COLLINS,
        "muddle/staff/IMG_2.jpg": footage.HOPPER,
        'all/staff/Eileen "Mom" Collins_01.jpg': footage.COLLINS,
        "all/contractors/Grace/1.jpg": footage.HOPPER,
    }.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, tmp_path / path)
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("Twin/1.jpg", footage.HOPPER.read_bytes() + b"again")
    site.configure(console={}).start()
    page = open_console()
    click(page, "People", "link")
    page.locator("input[webkitdirectory]").set_input_files(tmp_path / "muddle")
    expect(page.get_by_role("alert")).to_contain_text("who is in muddle/staff/IMG_")
    assert site.json("people") == []
    click(page, "Close")
    page.locator("input[webkitdirectory]").set_input_files(tmp_path / "all")
    expect(page.get_by_text("Total: 2 of 2 people enrolled; 2 photos added")).to_be_visible()
    click(page, "Close")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "more.zip")
    expect(page.get_by_text("more.zip/Twin/1.jpg: it looks like Grace")).to_be_visible()
    click(page, "Add anyway")
    expect(page.get_by_text("Total: 1 of 1 person enrolled; 1 photo added")).to_be_visible()
    names = [person["name"] for person in site.json("people")]
    assert names == ['Eileen "Mom" Collins', "Grace", "Twin"]


def test_correcting_a_visit_to_a_look_alike(enrolled, open_console):
    with enrolled.store() as store:
        face = people.crop_of(store, 1)
        add_visit(store, people.require(store, "Eileen"), pictures={"face": face})
    enrolled.configure(console={}).start()
    page = open_console()
    click(page, "Visits", "link")
    page.locator(".item", has_text="Eileen").click()
    page.get_by_label("This is…").fill("Twin")
    click(page, "Save")
    expect(page.locator("#toast")).to_contain_text("This is Twin. The face wasn't enrolled")
    click(page, "Add anyway")
    expect(page.locator("#toast")).to_have_text("This is Twin. The face is enrolled.")
    assert [event.person for event in enrolled.events("visit.corrected")] == ["Twin"]


@pytest.mark.slow
def test_a_drawn_zone_is_ignored(enrolled, open_console, two_visitors):
    enrolled.configure(console={}, cameras={"door": {"url": two_visitors, "loop": True}}).start()
    page = open_console()
    click(page, "Zones", "link")
    click(page, "Draw a zone")
    size = (stage := page.locator(".stage")).bounding_box()
    for x, y in ((0.5, 0.01), (0.99, 0.01), (0.99, 0.99), (0.5, 0.99)):
        stage.click(position={"x": x * size["width"], "y": y * size["height"]})
    click(page, "Finish zone")
    page.get_by_label("Use").select_option("ignore")
    click(page, "Save")
    expect(page.locator("#toast")).to_have_text("Saved, and in use.")
    lap = enrolled.await_events("visit.identified", after=enrolled.status().seq)[0]
    enrolled.await_events("visit.identified", after=lap.seq)
    assert len(enrolled.events("visit.started", after=lap.seq)) == 1


def test_a_viewer_on_a_phone(site, open_console):
    with site.store() as store:
        add_visit(store, add_person(store, "Ada Augusta King, Countess of Lovelace"))
    site.configure(console={}).start()
    page = open_console("--viewer", viewport={"width": 360, "height": 700}, color_scheme="dark")
    for name in ("Visits", "Presence", "Zones", "API", "People"):
        click(page, name, "link")
        expect(page.get_by_role("heading", name=name, level=1)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.get_by_text("Drop photos")).to_be_hidden()
    click(page, "Sign out")
    page.get_by_label("Name").fill("viewer")
    page.get_by_label("Password").fill(browser.PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="People")).to_be_visible()
