"""The built book in headless Chromium. After `make book`, run `pytest tests/browser.py`."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import sync_playwright
from tlcore.chapters.contents import PAPER_EXHIBITS

HTML = Path(__file__).parents[1] / "_build/html"
PAGES = [HTML / "index.html", *sorted(HTML.glob("book/*.html")), *sorted(HTML.glob("notebooks/*/*.html"))]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))


@pytest.fixture
def page(browser):
    """A phone-sized page with no network. Any error or outside request fails the test."""
    page, problems = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.route(re.compile("^https?:"), lambda route: route.abort())
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("requestfailed", lambda request: problems.append(request.url))
    yield page
    page.close()
    assert problems == []


@pytest.mark.parametrize("file", PAGES, ids=lambda file: str(file.relative_to(HTML)))
def test_page(page, file):
    page.goto(file.as_uri())
    page.evaluate("window.MathJax?.startup?.promise")
    assert page.locator(".math:not(:has(mjx-container)), mjx-merror").count() == 0
    assert page.locator("article img:not([alt]), figure.exhibit svg:not([aria-label])").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not {"", "nan", "NaN", "None"} & set(page.locator("figure.exhibit td").all_text_contents())
    for link in map(urlsplit, set(page.evaluate("[...document.links].map(link => link.href)"))):
        if link.scheme == "file":
            target = Path(unquote(link.path))
            assert target.exists(), link
            assert not link.fragment or f'id="{unquote(link.fragment)}"' in target.read_text(), link


def test_every_exhibit_is_there_with_its_downloads():
    for anchor, (notebook, _) in PAPER_EXHIBITS.items():
        text = (HTML / f"notebooks/{notebook}.html").read_text()
        assert f'id="{anchor}"' in text
        for suffix in ("svg", "pdf") if "-fig-" in anchor else ("csv", "tex"):
            assert f'download="{anchor}.{suffix}"' in text


@pytest.mark.parametrize(("theme", "light_ink"), [("light", False), ("dark", True)])
def test_figures_follow_the_theme(page, theme, light_ink):
    page.emulate_media(color_scheme=theme)
    page.goto((HTML / "notebooks/dtlda/newsgroups.html").as_uri())
    fill = page.locator("#dtlda-fig-5 text").first.evaluate("text => getComputedStyle(text).fill")
    assert (int(re.findall(r"\d+", fill)[0]) > 128) == light_ink


def test_search_works_offline(page):
    # Search fetches its excerpts, which a file: page may not do; the route answers from disk.
    page.route("http://localhost/**", lambda route: route.fulfill(path=HTML / urlsplit(route.request.url).path[1:]))
    page.goto("http://localhost/search.html?q=Chebyshev")
    assert "D-TLDA" in page.locator("ul.search li a").first.inner_text()
