"""Redraws the docs' pictures from the current dataset: `python scripts/screenshot.py 42 docs`."""

import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

from unbubble import Unbubble


def main(user: str, folder: str) -> None:
    with Unbubble() as app, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 950})
        page.goto(app.browse(user))
        page.get_by_test_id("password").fill(app.database.address.password)
        page.get_by_test_id("connect").click()
        page.get_by_text("shaft-width").first.wait_for()
        page.get_by_test_id("editor-Run").click()
        page.locator("g.node").first.wait_for()
        page.get_by_test_id("frame").filter(has=page.locator("g.node")).get_by_title("Fullscreen").click()
        page.wait_for_timeout(3000)  # the layout settles
        page.get_by_label("Collapse the node properties display").click()
        page.get_by_label("zoom-to-fit").dispatch_event("click")
        page.wait_for_timeout(1000)
        page.screenshot(path=f"{folder}/browser.png")

        serve = [sys.executable, "-m", "unbubble", "serve", "--port", "0"]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as service:
            try:
                page.set_viewport_size({"width": 1280, "height": 880})
                page.goto(f"{service.stdout.readline().strip()}#user={user}")
                page.wait_for_selector(".graph")
                page.screenshot(path=f"{folder}/page.png")
            finally:
                service.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
