"""The built book in headless Chromium. After `make book`, run `pytest tests/browser.py`. It needs pdflatex too."""

import base64
import io
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from tlcore.chapters.contents import PAPER_EXHIBITS
from tlcore.methods import ESTIMATORS, estimator_class

HTML = Path(__file__).parents[1] / "_build/html"
PAGES = [HTML / "index.html", *sorted(HTML.glob("book/*.html")), *sorted(HTML.glob("notebooks/*/*.html"))]
EXPLORER = HTML / "notebooks/beyond/runs.html"
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))


@pytest.fixture
def page(browser):
    """A phone-sized page with no network. Any error or outside request fails the test."""
    page, problems = browser.new_page(viewport=PHONE), []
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
            assert re.search(rf'download="{anchor}(-1)?\.{suffix}"', text)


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


def test_the_menu_opens_on_a_phone(page):
    page.goto((HTML / "notebooks/beyond/primer.html").as_uri())
    link = page.locator(".bd-sidebar-primary").get_by_role("link", name="Glossary")
    expect(link).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    link.click()
    expect(page).to_have_title(re.compile("Glossary"))


def test_there_is_one_search_box(page):
    page.set_viewport_size(DESKTOP)
    page.goto((HTML / "index.html").as_uri())
    assert page.locator(".search-button-field:visible").count() == 1


@pytest.mark.parametrize("file", PAGES, ids=lambda file: str(file.relative_to(HTML)))
def test_no_table_is_cut_off_on_a_desktop(page, file):
    page.set_viewport_size(DESKTOP)
    page.goto(file.as_uri())
    page.evaluate("document.querySelectorAll('details.fold').forEach(fold => fold.open = true)")
    cut_off = """[...document.querySelectorAll('.scroll, .pst-scrollable-table-container')]
        .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.closest('[id]').id)"""
    assert page.evaluate(cut_off) == []
    assert page.evaluate("typeof Plotly") == ("object" if file == EXPLORER else "undefined")


def test_verdicts_and_panels_stack_on_a_phone(page):
    page.goto((HTML / "index.html").as_uri())
    boxes = [card.bounding_box() for card in page.locator("#verdicts-dtlda .case:visible").all()]
    assert page.locator("#verdicts-dtlda .case:visible", has_text="Disjoint rows").count()
    assert len({box["x"] for box in boxes}) == 1
    assert all(box["x"] + box["width"] <= PHONE["width"] for box in boxes)
    drawing = page.locator("#found-dtlda svg:visible").bounding_box()
    assert drawing["width"] <= PHONE["width"] < drawing["height"]


def test_a_wide_table_says_that_it_scrolls_and_keeps_its_row_labels(page):
    page.goto((HTML / "notebooks/multidtnn/tables.html").as_uri())
    box = page.locator("#multidtnn-table-4 .scroll").first
    expect(box).to_have_class(re.compile("overflows"))
    box.evaluate("box => box.scrollLeft = box.scrollWidth")
    assert box.locator("tbody th").first.bounding_box()["x"] >= box.bounding_box()["x"] - 1


def soup(file):
    return BeautifulSoup(file.read_text(), "html.parser")


def test_each_verdict_quotes_the_numbers_of_the_table_that_it_links_to():
    evidence, cards = soup(HTML / "notebooks/beyond/evidence.html"), soup(HTML / "index.html").select(".case")
    assert len(cards) > 50
    for card in cards:
        table = evidence.find(id=card.a["href"].partition("#")[2]).table
        case, outcome = card.b.text.removesuffix(":"), card.select_one(".verdict").text[2:]
        # A setting's name stands in the first of its rows alone.
        rows, setting = [], ""
        for row in table.tbody("tr"):
            setting = row.th.text if row.th else setting
            rows += [row.get_text(" ")] if setting.endswith(case) and row("td")[-1].text == outcome else []
        assert rows, card.text
        quoted = set(re.findall(r"\d+\.\d+", card.select_one(".evidence").text))
        assert quoted <= set(re.findall(r"\d+\.\d+", " ".join(rows))), card.text


def test_an_exhibit_leads_to_its_runs_whose_mean_it_shows(page):
    page.goto((HTML / "notebooks/dtlda/newsgroups.html").as_uri())
    shown = pd.read_csv(io.BytesIO(downloads(HTML / "notebooks/dtlda/newsgroups.html")["dtlda-table-6.csv"]))
    page.locator("#dtlda-table-6").get_by_role("link", name="Its runs").click()
    chosen = {"protocol": "disjoint rows", "method": "TLDA-2", "setting": "defaults", "task": "D1→D2"}
    for name, value in chosen.items():
        page.select_option(f"#explorer select[name={name}]", value)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download these runs").click()
    runs = pd.read_csv(download.value.path())
    assert runs[list(chosen)].drop_duplicates().to_dict("records") == [chosen]
    assert runs.seed.tolist() == list(range(int(shown.seeds.max())))
    assert page.locator("#explorer-chart .trace").first.locator(".point").count() == len(runs)
    cells = shown.set_index(["sheet", "task", "setting", "name"])["mean"]
    mean = cells["Disjoint rows", "D1→D2", "α = β = 10", "TLDA-2"]
    assert runs.accuracy.mean() == pytest.approx(mean, abs=1e-3)


def downloads(file):
    links = re.findall(r'download="([^"]+)" href="data:[^,]*,([^"]*)"', file.read_text())
    return {name: base64.b64decode(content) for name, content in links}


def test_each_latex_download_is_one_captioned_table_that_fits_the_page(tmp_path):
    tables = {name: text for file in PAGES for name, text in downloads(file).items() if name.endswith(".tex")}
    assert len(tables) > 40
    for name, text in tables.items():
        assert (text.count(rb"\begin{table}"), text.count(rb"\caption")) == (1, 1), name
        (tmp_path / name).write_bytes(text)
    body = "".join(rf"\input{{{name}}}\clearpage" + "\n" for name in tables)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    (tmp_path / "all.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "all.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert not re.findall(r"^!.*|.*Overfull.*|.*too large.*", result.stdout, re.MULTILINE)
    assert result.returncode == 0


def test_csv_downloads_hold_numbers_and_no_deviation_signs():
    for file in PAGES:
        for name, content in downloads(file).items():
            if name.endswith(".csv") and not name.startswith("verdicts"):
                cells = pd.read_csv(io.BytesIO(content), dtype=str).stack().dropna()
                assert not cells.str.fullmatch(r"[-+−]?[\d.]+\s±\s[\d.]+|−[\d.]+").any(), name


def test_the_api_page_gives_every_parameter_with_its_default():
    api = soup(HTML / "book/api.html")
    for name in ESTIMATORS:
        heading = api.find(id=f"tlcore.{name}")
        text = heading.find_next_sibling("dd").get_text()
        assert "[source]" in heading.text
        for parameter in estimator_class(name)().get_params():
            assert re.search(rf"\b{parameter}\b[^\n]*default=", text), (name, parameter)
