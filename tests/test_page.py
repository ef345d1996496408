"""The page, in a real Chromium against the real service."""

import json
import mimetypes
import re
import shutil
import ssl
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import httpx
import pandas as pd
import pytest
import trustme
from fastapi.responses import FileResponse
from playwright.sync_api import expect
from proxy import proxied
from serving import eventually, served

from unbubble import Unbubble, folders
from unbubble.web.app import application
from unbubble.web.watching import Metrics

MARKUP = '<img src=x onerror="document.title=1"> Jaws'
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
expect.set_options(timeout=30_000)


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
    expect(page.locator(".bits")).to_contain_text(f"as varied as {2**widest.entropy:.1f} equal kinds")
    top = widest.items[0]
    page.get_by_role("button", name=f"Hide {top.title}").press("Enter")
    expect(page.locator("#toast")).to_contain_text(f"Hid {top.title}")
    shows(page, twin.recommend(42, diversity=1))
    expect(page.locator(".entry").first).to_be_focused()
    assert twin.export_feedback(42)["item"].tolist() == [top.item]
    page.get_by_role("button", name=f"Undo {top.title}").press("Enter")
    shows(page, widest)
    expect(page.locator(".list")).to_be_focused()

    page.get_by_text("More on why").first.press("Enter")
    expect(page.locator(".entry details").first).to_contain_text("What moved it most")
    page.get_by_role("button", name="See them in Neo4j Browser").press("Enter")
    expect(page.get_by_role("link", name="Open these paths")).to_have_attribute("href", twin.browse(widest))
    page.get_by_role("button", name="Next ten").press("Enter")
    shows(page, second := twin.recommend(42, diversity=1, page=2))

    page.reload()
    shows(page, second)
    page.go_back()
    shows(page, widest)
    page.get_by_label("More of").select_option("Horror")
    page.get_by_text("Rules").click()
    page.get_by_label("At most").fill("director=1")
    page.keyboard.press("Enter")
    shows(page, twin.recommend(42, diversity=1, more="Horror", at_most="director=1"))
    page.get_by_role("link", name="Change").click()
    page.get_by_label("User id").fill("8")
    page.keyboard.press("Enter")
    shows(page, twin.recommend(8))


def test_a_double_press_gives_feedback_on_one_film(page, address, twin):
    page.goto(f"{address}#user=11")
    shows(page, first := twin.recommend(11))
    page.evaluate("Object.defineProperty(Event.prototype, 'timeStamp', {get: () => window.now ?? 0})")
    like = page.get_by_role("button", name="Like ").first
    like.press("Enter")
    expect(page.locator(".entry").first).to_be_focused()
    page.keyboard.press("Enter")
    page.evaluate("window.now = 300")
    like.click()
    page.get_by_role("button", name=f"Undo {first.items[0].title}").click()
    shows(page, first)
    assert twin.export_feedback(11).empty


def test_a_film_fan_starts_from_their_export_and_can_bookmark_the_list(page, address, twin, chromium, run, tmp_path):
    (file := tmp_path / "ratings.csv").write_text(
        "Date,Name,Year,Letterboxd URI,Rating\n2020-01-01,Beetlejuice,1988,u,4.5\n2020-01-01,Rashomon,1951,u,4\n"
        "2020-01-01,Gladiator,2000,u,1\n2020-01-01,Ed Wood,1994,u,3\n2020-01-01,Sleepy Hollow,1949,u,5\n"
        "2020-01-01,9,2009,u,5\n"
    )
    page.goto(address)
    page.get_by_label("Letterboxd or IMDb").set_input_files(file)
    expect(page.locator("main details")).to_contain_text("2 not in this catalogueSleepy Hollow (1949); 9 (2009)")
    page.get_by_role("button", name="Show my list").click()
    shows(page, expected := twin.recommend(liked=["Beetlejuice", "Rashomon"], disliked=["Gladiator"]))
    with chromium.new_page() as later:
        later.goto(page.url)
        shows(later, expected)

    file.write_text(
        "Const,Your Rating,Date Rated,Title,Title Type,IMDb Rating,Year\ntt1,9,2020-01-01,Beetlejuice,Movie,2,1988\n"
        "tt2,7,2020-01-01,Rashômon,Movie,2,1950\ntt3,2,2020-01-01,Gladiator,Movie,9,2000\ntt4,9,,Nope,Movie,7,2022\n",
        "utf-8-sig",
    )
    done = run("recommend", "--liked", f"@{file}", "--json", "--dataset", "paged")
    assert (json.loads(done.stdout), "'Nope (2022)'" in done.stderr) == (expected.to_dict(), True)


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
    for view, ready in (("Your list", ".graph"), ("Your bubble", ".summary"), ("Explore", ".match")):
        page.get_by_role("navigation").get_by_text(view).click()
        page.wait_for_selector(ready, timeout=60_000)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        if view == "Your list":
            pick, mix = (page.locator(part).first.bounding_box() for part in (".node.listed", ".mix"))
            assert (pick["x"] + pick["width"] < 360, mix["y"] + page.evaluate("scrollY") < 720) == (True, True)
    assert twin.export_feedback().empty


def test_from_the_bubble_to_exploring_and_its_survey(page, address, twin, run):
    page.goto(f"{address}#user=42&view=bubble")
    bubble = twin.bubble(42)
    expect(page.locator(".summary p")).to_have_text(list(bubble.summary))
    page.get_by_role("button", name=f"Hide {bubble.ways_out[0].title}").click()
    expect(page.locator("#toast")).to_contain_text("Hid")
    expect(page.locator(".entry h3")).to_have_text([way.title for way in twin.bubble(42).ways_out])
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#toast")).to_contain_text("Took back")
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
        page.locator("[name=common][value='1']").check()
        expect(page.locator(".survey")).not_to_contain_text("Your answers are stored")
        page.reload()
        page.locator("[name=common][value='2']").check()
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


def test_the_manuals_examples_work_as_they_stand(address, twin):
    with httpx.Client(base_url=address, trust_env=False) as client:
        posts = {path: one["post"] for path, one in client.get("openapi.json").json()["paths"].items() if "post" in one}
        for path, post in posts.items():
            if not path.endswith(("events", "surveys", "join", "feedback")):
                body = post["requestBody"]["content"]["application/json"]["example"]
                assert client.post(path, json=body).status_code == 200, path


def test_behind_tls_and_a_prefix_with_a_token_pictures_and_a_neo4j_that_goes_down(chromium, twin):
    token, picture = "a-token-of-enough-length", "https://pictures.example/a.svg"
    first = twin.recommend(7)
    twin.update_item(first.items[0].item, {"image_url": picture})
    twin.update_item(first.items[1].item, {"image_url": "https://pictures.example.org/b.svg"})
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))
    login = twin.database.address
    with ExitStack() as stack:
        link = stack.enter_context(proxied(urlsplit(login.uri).port))
        outside = {"NEO4J_URI": f"bolt://127.0.0.1:{link.port}", "NEO4J_PASSWORD": login.password}
        options = "--lists-only", "--picture-host", "pictures.example"
        client = stack.enter_context(served("paged", *options, UNBUBBLE_TOKEN=token, **outside))
        front = stack.enter_context(proxied(urlsplit(client.address).port, tls))
        front.on_request = lambda data: (re.sub(rb"^(GET|POST) /(films/)?", _under_the_prefix, data), False)
        page = stack.enter_context(chromium.new_page(ignore_https_errors=True))
        page.route("**/*.svg", lambda route: route.fulfill(content_type="image/svg+xml", body=SVG))

        page.goto(f"https://127.0.0.1:{front.port}/films/#user=7")
        for given, heading in (("wrong", "was refused"), (token, "Your list")):
            page.get_by_label("Token").fill(given)
            page.keyboard.press("Enter")
            expect(page.locator("h1")).to_contain_text(heading)
        shows(page, first)
        expect(page.locator(".entry img")).to_have_attribute("src", picture)

        link.down_until = time.monotonic() + 1000
        link.on_request = lambda data: (data, True) if link.down_until else (data, False)
        page.get_by_label("Diversity").press("Home")
        expect(page.locator(".list")).to_contain_text("Neo4j is not answering")
        link.down_until = 0
        eventually(lambda: client.get("/api/ready").status_code == 200)
        page.get_by_role("button", name="Try again").click()
        shows(page, twin.recommend(7, diversity=0))

        page.evaluate("sessionStorage.setItem('token', 'one that has been replaced')")
        page.get_by_label("Diversity").press("End")
        expect(page.get_by_label("Token")).to_be_focused()

        page.get_by_role("link", name="API manual").click()
        page.get_by_role("button", name="Authorize").click()
        page.locator(".auth-container input").fill(token)
        page.locator(".auth-btn-wrapper .authorize").click()
        page.locator(".btn-done").click()
        page.get_by_text("/api/dataset").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"name": "paged"')


def _under_the_prefix(start):
    return start[1] + (b" /" if start[2] else b" /outside-the-prefix/")


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(twin):
    mimetypes.add_type("text/plain", ".js")  # as Windows' registry often has it
    application(twin, {}, "127.0.0.1", Metrics(twin), "none")
    assert FileResponse("main.js").media_type == "text/javascript"
