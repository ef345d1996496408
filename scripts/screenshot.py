"""Draws a user's paths in Neo4j Browser, for the README: `python scripts/screenshot.py 42 docs/browser.png`."""

import shutil
import sys

from playwright.sync_api import sync_playwright

from unbubble import Unbubble


def main(user: str, picture: str) -> None:
    with Unbubble() as app, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 950})
        page.goto(app.browse(user))
        page.get_by_test_id("password").fill(app.database.address.password)
        page.get_by_test_id("connect").click()
        page.get_by_text("You are connected").first.wait_for()
        page.get_by_test_id("editor-Run").click()
        page.locator("g.node").first.wait_for()
        page.get_by_test_id("frame").first.get_by_title("Fullscreen").click()
        page.wait_for_timeout(3000)  # the layout settles
        page.get_by_label("Collapse the node properties display").click()
        page.get_by_label("zoom-to-fit").dispatch_event("click")
        page.wait_for_timeout(1000)
        page.screenshot(path=picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
