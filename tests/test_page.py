"""The page, in a real Chromium against the real service."""

import json
import mimetypes
import shutil
from urllib.parse import urlsplit

import pandas as pd
import pytest
from fastapi.responses import FileResponse
from playwright.sync_api import expect
from proxy import proxied
from serving import served

from unbubble import Unbubble, folders
from unbubble.web.app import application

MARKUP = '<img src=x onerror="document.title=1"> Jaws'
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def twin(app, home):
    shutil.copytree(folders.model_folder(home, "sample"), folders.model_folder(home, "paged"))
    with Unbubble("paged") as twin:
        twin.load("sample")
        twin.append(items=pd.DataFrame({"id": ["1"], "title": [MARKUP]}))
        yield twin


@pytest.fixture(scope="module")
def address(twin):
    with served("paged") as client:
        yield client.address


@pytest.fixture
def page(chromium, address):
    """Afterwards, nothing may have thrown, broken the content policy or been fetched from elsewhere."""
    page, faults = chromium.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith((address, "data:")) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


def shows(page, listed):
    expect(page.locator(".entry h3")).to_have_text([entry.title for entry in listed.items])
    expect(page.locator(".entry .reason")).to_have_text([entry.reason for entry in listed.items])


def test_a_user_steers_their_list_by_keyboard(page, address, twin):
    page.goto(address)
    page.get_by_label("User id").fill("nobody")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("no user “nobody”")
    page.get_by_label("User id").fill("42")
    page.keyboard.press("Enter")
    shows(page, first := twin.recommend(42))
    expect(page.locator(".graph .node.listed")).to_have_count(sum(entry.path is not None for entry in first.items))

    page.get_by_label("Diversity").press("End")
    shows(page, widest := twin.recommend(42, diversity=1))
    expect(page.locator(".bits")).to_contain_text(f"bits of variety in this list, {widest.history_entropy:.1f}"[:28])
    top = widest.items[0]
    page.get_by_role("button", name=f"Hide {top.title}").press("Enter")
    expect(page.locator("#toast")).to_contain_text(f"Hid {top.title}")
    shows(page, twin.recommend(42, diversity=1))
    expect(page.locator(".entry button").first).to_be_focused()
    assert twin.export_feedback(42)["item"].tolist() == [top.item]
    page.get_by_role("button", name=f"Undo {top.title}").press("Enter")
    shows(page, widest)

    page.get_by_text("More on why").first.press("Enter")
    expect(page.locator(".entry details").first).to_contain_text("What moved it most")
    page.get_by_role("button", name="See them in Neo4j Browser").press("Enter")
    expect(page.get_by_role("link", name="Open these paths")).to_have_attribute("href", twin.browse(widest))
    page.get_by_role("button", name="Next ten").press("Enter")
    shows(page, twin.recommend(42, diversity=1, page=2))


def test_a_guest_on_a_phone_ticks_favourites_and_titles_stay_text(page, address, twin):
    page.set_viewport_size({"width": 360, "height": 720})
    page.goto(address)
    expect(page.get_by_role("button", name="Show my list")).to_be_disabled()
    page.get_by_label("Search for a film").fill("qqqq")
    expect(page.locator(".results")).to_contain_text("No film matches")
    for typed, title in (("beetle", "Beetlejuice"), ("jaws", MARKUP)):
        page.get_by_label("Search for a film").fill(typed)
        expect(page.locator(".match")).to_have_count(1)
        page.get_by_role("checkbox", name=title).check()
    page.get_by_role("button", name="Show my list").click()
    shows(page, first := twin.recommend(liked=[9, 1]))
    page.get_by_role("button", name=f"Dislike {first.items[0].title}").click()
    shows(page, twin.recommend(liked=[9, 1], disliked=first.items[0].item))
    assert page.locator("main img").count() == 0
    for view, ready in (("Your list", ".graph"), ("Your bubble", ".gauge"), ("Explore", ".match")):
        page.get_by_role("navigation").get_by_text(view).click()
        page.wait_for_selector(ready, timeout=60_000)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert twin.export_feedback().empty


def test_from_the_bubble_to_exploring_and_its_survey(page, address, twin, run):
    page.goto(f"{address}#user=42&view=bubble")
    bubble = twin.bubble(42)
    expect(page.locator(".summary p")).to_have_text(list(bubble.summary))
    page.get_by_role("link", name=f"Explore from {bubble.ways_out[0].title}").click()
    shows(page, twin.explore(bubble.ways_out[0].item, unseen_by=42))
    page.get_by_label("Compare by").select_option("text")
    shows(page, twin.explore(bubble.ways_out[0].item, vectors="text", unseen_by=42))
    page.get_by_text("A short survey").click()
    for name, value in (("unexpected0", 5), ("interested0", 2), ("diverse", 4)):
        page.locator(f"[name={name}][value='{value}']").check()
    for _ in range(2):
        with page.expect_response("**/surveys?"):
            page.get_by_role("button", name="Send answers").click()
    expect(page.locator(".survey")).to_contain_text("Your answers are stored")
    (row,) = json.loads(run("survey", "--json", "--dataset", "paged").stdout)
    assert [row[key] for key in ("vectors", "across", "lists", "serendipity", "diverse", "new")] == [
        "text",
        "genre",
        1,
        3.5,
        4,
        None,
    ]


def test_a_lost_connection_is_said_and_can_be_retried(page, address, twin):
    page.goto(f"{address}#user=7")
    shows(page, first := twin.recommend(7))
    page.context.set_offline(True)
    page.get_by_role("button", name=f"Like {first.items[0].title}", exact=True).click()
    expect(page.locator("#toast")).to_contain_text("not confirmed")
    page.get_by_label("Diversity").press("Home")
    expect(page.locator(".list")).to_contain_text("can't be reached")
    page.context.set_offline(False)
    page.get_by_role("button", name="Try again").click()
    shows(page, twin.recommend(7, diversity=0))


def test_the_manual_loads_offline(page, address):
    page.goto(f"{address}docs")
    expect(page.locator(".opblock-summary-path").first).to_contain_text("recommendations")


def test_the_page_asks_for_the_token(chromium, twin):
    with served("paged", UNBUBBLE_TOKEN="a-token-of-enough-length") as client:
        page = chromium.new_page()
        page.goto(f"{client.address}#user=7")
        for token, heading in (("wrong", "was refused"), ("a-token-of-enough-length", "Your list")):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator("h1")).to_contain_text(heading)
        page.close()


def test_the_apis_manual_works_behind_a_path_prefix(chromium, address):
    with proxied(urlsplit(address).port) as proxy:
        outside = []

        def strip_prefix(data):
            if data.startswith(b"GET ") and not data.startswith(b"GET /films/"):
                outside.append(data.split()[1])
            return data.replace(b"GET /films/", b"GET /", 1), False

        proxy.on_request = strip_prefix
        page = chromium.new_page()
        page.goto(f"http://127.0.0.1:{proxy.port}/films/docs")
        page.get_by_text("/api/health").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"status": "ok"')
        page.close()
    assert not outside


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(twin):
    mimetypes.add_type("text/plain", ".js")  # as Windows' registry often has it
    application(twin)
    assert FileResponse("main.js").media_type == "text/javascript"
