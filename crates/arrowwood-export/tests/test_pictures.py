"""The pictures, in Chromium and Graphviz."""

import json
import random
import shutil
import subprocess
from collections.abc import Iterator
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import AWKWARD, FLIGHTS, Arrowwood, awkward_table
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

SVG = "{http://www.w3.org/2000/svg}"

# For each card: the boxes of its outline and of its words.
CARD_BOXES = """() => [...document.querySelectorAll('.node')].map(card =>
    [...card.querySelectorAll('rect:first-of-type, text:not(.more)')].map(part => part.getBoundingClientRect().toJSON()))"""


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "chromium is not installed"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A page that must raise no error, open no dialog and fetch nothing."""
    faults: list[object] = []
    with browser.new_context(offline=True, viewport={"width": 1400, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda message: faults.append(message.text))
        page.on(
            "request", lambda request: None if request.is_navigation_request() else faults.append(request)
        )
        yield page
    assert not faults


def show(arrowwood: Arrowwood, page: Page, format: str, *options: str) -> None:
    path = arrowwood.folder / f"tree.{format}"
    arrowwood.export(format, "-o", str(path), *options)
    page.goto(path.as_uri())


def card(page: Page, node: int) -> Locator:
    return page.locator(f'.card[data-id="{node}"]')


def test_the_page_folds_pans_zooms_and_searches(arrowwood: Arrowwood, page: Page) -> None:
    arrowwood.train(pq.read_table(FLIGHTS)[::10], "--algorithm cart --max-depth 4", "late")
    show(arrowwood, page, "html", "--max-depth", "1")
    expect(page.locator(".card")).to_have_count(3)
    card(page, 1).locator("button").click()
    expect(page.locator(".card")).to_have_count(5)
    card(page, 0).locator("button").click()
    expect(page.locator(".card")).to_have_count(1)

    before = card(page, 0).bounding_box()
    assert before
    page.mouse.move(500, 150)
    page.mouse.down()
    page.mouse.move(560, 190)
    page.mouse.up()
    box = "document.querySelector('.card').getBoundingClientRect()"
    page.wait_for_function(f"() => Math.abs({box}.x - {before['x'] + 60}) < 1")
    page.mouse.wheel(0, -200)
    page.wait_for_function(f"() => {box}.width > {1.5 * before['width']}")

    for rule in arrowwood.rules():
        page.fill("#search", f"#{rule['leaf']}")
        expect(card(page, rule["leaf"])).to_be_in_viewport(ratio=0.99)
        assert page.locator("#rule > :nth-child(even)").all_text_contents()[:-1] == rule["conditions"]
        expect(page.locator("#node h3")).to_contain_text(f"Training rows: {rule['rows']:,} ")

    tests = [node for node in arrowwood.nodes() if node.get("feature") == "sched_dep_time"]
    page.fill("#search", "SCHED_dep")
    page.press("#search", "Enter")
    expect(page.locator("#matches")).to_have_text(f"2 of {2 * len(tests)}")
    page.press("#view", "ArrowLeft")
    expect(page.locator("#node h2")).to_contain_text(f"Node {tests[0]['id']},")


@pytest.mark.parametrize(("target", "score"), [("late", "accuracy"), ("temperature", "r2")])
def test_the_page_reports_on_the_model(arrowwood: Arrowwood, page: Page, target: str, score: str) -> None:
    flights = pq.read_table(FLIGHTS)
    arrowwood.train(flights[::40], "--algorithm auto", target)
    test = arrowwood.save(flights[1::40], "test.arrow")
    scores = json.loads(arrowwood.run("evaluate", "model", test, "--json"))
    show(arrowwood, page, "html", "--data", test)
    expect(page.locator("#evaluation")).to_contain_text(f"{scores[score]:.4g}")
    expect(page.locator("#node")).to_contain_text(f"Scored rows: {scores['rows']:,} (100.0% of all)")
    expect(page.locator("#importances")).to_contain_text(arrowwood.nodes()[0]["feature"])
    leaves = sum("children" not in node for node in arrowwood.nodes())
    expect(page.locator("#curve")).to_contain_text(f"{leaves:,} leaves kept")


def test_the_page_says_what_is_weighted(arrowwood: Arrowwood, page: Page) -> None:
    flights = pq.read_table(FLIGHTS)
    arrowwood.train(flights[::40], "--algorithm auto --class-weight yes=5", "late")
    test = arrowwood.save(flights[1::40], "test.arrow")
    scores = json.loads(arrowwood.run("evaluate", "model", test, "--weight", "distance", "--json"))
    show(arrowwood, page, "html", "--data", test, "--weight", "distance")
    expect(card(page, 0)).to_contain_text(f"{len(flights[::40]):,} rows")
    expect(page.locator("#node")).to_contain_text("Scored weight: ")
    expect(page.locator("#curve")).to_contain_text("weighted by class")
    expect(page.locator("#evaluation h2")).to_have_text(f"Scores on {scores['rows']:,} rows, weighted")
    expect(page.locator("#evaluation")).to_contain_text(f"{scores['baseline_brier']:.4g}")


def test_a_large_page_makes_only_the_cards_in_sight(arrowwood: Arrowwood, page: Page) -> None:
    arrowwood.train(pq.read_table(FLIGHTS), "--algorithm cart --max-leaves 5001", "late")
    show(arrowwood, page, "html")
    page.click("#all")
    page.fill("#search", "#10000")
    expect(card(page, 10000)).to_be_in_viewport()
    assert page.locator("#view *").count() < 2000


def test_awkward_text_stays_text_on_the_page(arrowwood: Arrowwood, page: Page) -> None:
    target = AWKWARD[4] + "</title>"
    table = awkward_table().rename_columns([*AWKWARD, target])
    arrowwood.train(table, "--algorithm id3", target)
    show(arrowwood, page, "html", "--data", arrowwood.save(table, "test.arrow"))
    page.fill("#search", "<img")
    expect(page.locator("#rule")).to_contain_text(AWKWARD[4])
    assert target in page.title()
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2


def chinese_table() -> pa.Table:
    rng = random.Random(0)
    cities = ["北京", "上海", "乌鲁木齐", "ソウル特別市", "Москва", "WWWWWW", "很长的名字" * 20]
    return pa.table(
        {
            "城市": rng.choices(cities, k=200),
            "每月收入（元）": rng.choices(range(10**5), k=200),
            "y": rng.choices(["续约", "流失的客户", "观望"], k=200),
        }
    )


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
@pytest.mark.parametrize("name", ["chinese", "awkward", "flights"])
def test_svg_words_fit_cards_that_do_not_overlap(
    arrowwood: Arrowwood, page: Page, name: str, algorithm: str
) -> None:
    if name == "flights":
        arrowwood.train(pq.read_table(FLIGHTS)[::10], f"--algorithm {algorithm}", "late")
    else:
        arrowwood.train(chinese_table() if name == "chinese" else awkward_table(), f"--algorithm {algorithm}")
    show(arrowwood, page, "svg")
    picture = ElementTree.parse(arrowwood.folder / "tree.svg").getroot()
    assert {part.tag.removeprefix(SVG) for part in picture.iter()} <= {
        "svg",
        "title",
        "rect",
        "text",
        "tspan",
        "g",
        "path",
    }
    cards = page.evaluate(CARD_BOXES)
    assert len(cards) > 5
    for at, (outline, *words) in enumerate(cards):
        assert all(line["right"] < outline["right"] for line in words)
        assert outline["right"] < float(picture.attrib["width"])
        assert outline["bottom"] < float(picture.attrib["height"])
        for other, *_ in cards[:at]:
            assert other["right"] < outline["left"] or abs(other["top"] - outline["top"]) > outline["height"]


def test_graphviz_reads_awkward_text_as_text(arrowwood: Arrowwood) -> None:
    arrowwood.train(awkward_table(), "--algorithm id3")
    drawn = subprocess.run(
        ["dot", "-Tsvg"], input=arrowwood.export("dot").encode(), capture_output=True, check=True
    )
    groups = ElementTree.fromstring(drawn.stdout).iter(f"{SVG}g")
    edges = [
        " ".join(line.text or "" for line in g.iter(f"{SVG}text")) for g in groups if g.get("class") == "edge"
    ]
    outline = arrowwood.export("text")
    assert len(edges) == len(arrowwood.nodes()) - 1
    assert all(f"─ {edge}: " in outline for edge in edges)


def test_graphviz_reads_a_long_list_of_levels(arrowwood: Arrowwood) -> None:
    arrowwood.train(pa.table({"x": [f"level{row}" for row in range(6000)], "y": list("ab" * 3000)}))
    read = subprocess.run(["nop"], input=arrowwood.export("dot").encode(), capture_output=True, check=True)
    assert b"level5999" in read.stdout
