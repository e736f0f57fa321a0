"""Headless Chromium, signed in to the console."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PASSWORD = "correct horse"


@contextmanager
def chromium():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


def sign_in(page, link):
    page.goto(link.strip())
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Live").wait_for()
    return page
