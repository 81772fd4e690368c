"""The built book, and the page of ``dpcr run``, as a reader's browser shows them."""

import os
import shutil
import socket
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from dpcr.book.chapters import all_chapters
from dpcr.book.page import render_page
from dpcr.book.run import run

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[2]
BOOK = ROOT / "_build/html"
PAGES = [f"notebooks/{name}" for name in all_chapters()]
PAGES += [f"docs/{page.stem}" for page in sorted(ROOT.glob("docs/*.md"))]
FIND_FAULTS = Path(__file__).with_name("page_faults.js").read_text()
DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "install Chromium, or give its path in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser):
    with browser.new_context(viewport=DESKTOP, offline=True) as context:
        yield context.new_page()


@cache
def anchors(path):
    found = {""}
    parser = HTMLParser()
    parser.handle_starttag = lambda _, attributes: found.add(dict(attributes).get("id"))
    parser.feed(path.read_text(encoding="utf-8"))
    return found


def faults(tab, path):
    """Open a page from disk, and list what is wrong with it at desktop and at phone width."""
    found = []

    def screen(route):
        if route.request.url.startswith("file:"):
            return route.continue_()
        found.append(f"outside request: {route.request.url}")
        return route.abort()

    tab.route("**/*", screen)
    tab.on("pageerror", lambda error: found.append(f"console error: {error}"))
    tab.on("console", lambda m: m.type == "error" and found.append(f"console error: {m.text}"))
    tab.goto(path.as_uri())
    for viewport in (DESKTOP, PHONE):
        tab.set_viewport_size(viewport)
        found += tab.evaluate(FIND_FAULTS)

    for link in set(tab.eval_on_selector_all("a[href]", "links => links.map(link => link.href)")):
        address = urlsplit(link)
        if address.scheme == "file":
            target, anchor = Path(unquote(address.path)), unquote(address.fragment)
            if not target.is_file() or (anchor and anchor not in anchors(target)):
                found.append(f"broken link: {link}")
    return sorted(set(found))


def require_working_fold(tab, selector):
    fold = tab.locator(selector).first
    expect(fold.locator("pre")).to_be_hidden()
    fold.locator("summary").click()
    expect(fold.locator("pre")).to_be_visible()


@pytest.mark.parametrize("page", PAGES)
def test_a_page_of_the_book(tab, page):
    assert not (found := faults(tab, BOOK / f"{page}.html")), "\n".join(found)


def test_the_book_folds_its_plotting_code(tab):
    tab.goto((BOOK / "notebooks/01_introduction.html").as_uri())
    require_working_fold(tab, ".tag_hide-input details")


def test_the_menus_open_on_a_phone(tab):
    tab.set_viewport_size(PHONE)
    for button, entry in [("primary", "The floor"), ("secondary", "Try it")]:
        tab.goto((BOOK / "notebooks/01_introduction.html").as_uri())
        tab.locator(f".{button}-toggle:visible").click()
        expect(tab.locator(f".bd-sidebar-{button} a", has_text=entry)).to_be_in_viewport()


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_book_has_one_search_box_and_it_works(tab, viewport):
    tab.set_viewport_size(viewport)
    tab.goto((BOOK / "index.html").as_uri())
    tab.wait_for_url("**/docs/index.html")
    button = tab.locator(".search-button__button:visible")
    expect(button).to_have_count(1)
    button.click()
    tab.locator("input[type=search]:focus").fill("myoblasts")
    tab.keyboard.press("Enter")
    expect(tab.locator("#search-results a[href*='docs/data.html']").first).to_be_visible()


@pytest.mark.parametrize("chapter", all_chapters().values(), ids=all_chapters())
def test_a_chapter_as_a_page_of_its_own(tab, chapter, tmp_path):
    """The stored notebook has every output but the images, so there is no need to run it."""
    page = tmp_path / "page.html"
    notebook = nbformat.read(chapter.source.with_suffix(".ipynb"), as_version=4)
    page.write_text(render_page(notebook, chapter), encoding="utf-8")
    assert not (found := faults(tab, page)), "\n".join(found)


def test_the_page_of_a_run(tab, toy, tmp_path):
    assert faults(tab, run("toy", [("label", "</pre><img src=x>")], tmp_path / "result")) == []
    expect(tab.locator("mjx-container")).to_have_count(3)
    expect(tab.locator("a[href='#the-sum']")).to_have_count(2)
    expect(tab.locator("img")).to_have_count(1)
    require_working_fold(tab, "details")


@pytest.mark.parametrize(
    ("markdown", "fault"),
    [
        (r"$\frac{1$", "maths not rendered"),
        ("$x^1^2$", "broken maths"),
        (r"$\nosuchmacro x$", "broken maths"),
        ("$x", "raw markup"),
        (r"x \tag{1}", "raw markup"),
        ("{eq}`label`", "raw markup"),
        ("| a | b |\n|---|", "raw markup"),
        ("[text](#nowhere)", "broken link"),
        ('<a href="gone.html">text</a>', "broken link"),
        ("![text](gone.png)", "missing image"),
        ("<script>undefinedFunction()</script>", "console error"),
        ('<div style="width: 600px">text</div>', "sideways scrolling"),
    ],
)
def test_a_planted_fault_is_found(tab, toy, tmp_path, markdown, fault):
    notebook = toy.notebook()
    notebook.cells[0].source = markdown
    page = tmp_path / "page.html"
    page.write_text(render_page(notebook, toy), encoding="utf-8")
    assert any(found.startswith(fault) for found in faults(tab, page))


def test_faults_planted_in_the_book_are_found(tab, tmp_path):
    """The book draws maths as HTML, not SVG. The request is stopped before it leaves the tab."""
    page = tmp_path / "page.html"
    with socket.create_server(("localhost", 0)) as server:
        port = server.getsockname()[1]
    page.write_text(
        rf"""<script src="{(BOOK / "_static/mathjax/tex-chtml.js").as_uri()}"></script>
        <main><p class="math">\(x^1^2\)</p><p class="math">\(\nosuchmacro\)</p>
        <p class="math">x</p><link rel="stylesheet" href="http://localhost:{port}/a.css"></main>"""
    )
    kinds = [fault.split(":")[0] for fault in faults(tab, page)]
    assert kinds.count("broken maths") == 2
    assert {"maths not rendered", "outside request"} <= set(kinds)
