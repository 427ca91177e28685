"""The app as its users meet it, in the Chromium that the system has."""

import json
import os
import shutil
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import PASTED_RATES, PATIENCE, served

from halfmax.data.bench.layouts import read_layout
from halfmax.workflow.workspace.examples import plate_export

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SLOW = {"timeout": PATIENCE * 1000}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if BROWSER is None:
        lacking = "The browser tests need Chromium, and none is on the PATH. On Debian: apt-get install chromium"
        (pytest.fail if os.environ.get("HALFMAX_NEEDS_BROWSER") else pytest.skip)(lacking)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=OFFLINE)


@pytest.fixture(scope="module")
def app(browser, tmp_path_factory):
    with served(tmp_path_factory.mktemp("studies")) as app:
        yield app


@pytest.fixture
def page(browser, app):
    """On the first page. No script may fail, break the policy, or ask any other server for anything."""
    with browser.new_context(viewport={"width": 1366, "height": 900}, has_touch=True) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith((app.origin, "data:")) or faults.append(asked.url))
        page.goto(app.address)
        yield page
        assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def report_of(page):
    expect(page.locator("iframe.report")).to_be_visible(**SLOW)
    return page.frame_locator("iframe.report")


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value.path()


def well(page, name):
    return page.locator(f"[data-well={name}]")


def fill(page, what, top, factor, direction):
    page.locator("[data-part=what]").select_option(what)
    page.get_by_label("Top concentration").fill(top)
    page.get_by_label("Dilution factor").fill(factor)
    page.locator("[data-part=direction]").select_option(direction)
    press(page, "Fill")


def drop(page, content):
    """`content` is JavaScript."""
    script = f"() => {{ const held = new DataTransfer(); held.items.add(new File([{content}], 'a.csv')); return held }}"
    page.dispatch_event("main", "drop", {"dataTransfer": page.evaluate_handle(script)})


def test_paste_fit_report_next_wells_and_a_second_round(page):
    assert "token" not in page.url
    page.get_by_label("Paste cells").fill(PASTED_RATES)
    press(page, "Continue")
    expect(page.locator(".understood")).to_contain_text("15 readings")
    page.wait_for_function("() => document.querySelector('.understood img').naturalWidth > 0")
    press(page, "Fit now")
    expect(report_of(page).locator(".verdict").first).to_contain_text("hill", ignore_case=True)

    press(page, "What to measure next")
    expect(page.locator("[data-reading]")).to_have_count(8, **SLOW)
    page.get_by_label("Number of wells").fill("4")
    press(page, "Choose again")
    expect(page.locator("[data-reading]")).to_have_count(4, **SLOW)
    levels = [float(line.split(",")[0]) for line in downloaded(page, "CSV").read_text().splitlines()[1:]]
    readings = [round(120 / (1 + (8 / level) ** 1.4) + index, 2) for index, level in enumerate(levels)]
    page.get_by_label("Reading of well 1").click()
    page.keyboard.type("\n".join(map(str, readings)))
    press(page, "Add this round")

    expect(report_of(page).locator("body")).to_contain_text("19 rates")
    with zipfile.ZipFile(downloaded(page, "Download everything")) as archive:
        rows = [line.split(",") for line in archive.read("data.csv").decode().splitlines()[1:]]
    assert [(float(row[0]), float(row[1])) for row in rows[15:]] == list(zip(levels, readings, strict=True))
    page.get_by_role("link", name="All studies").click()
    expect(page.get_by_text("2 rounds")).to_be_visible()


def test_raw_export_painted_layout_and_fit(page):
    export = {"name": "reader.csv", "mimeType": "text/csv", "buffer": plate_export().encode()}
    page.locator("[name=file]").set_input_files(export)
    press(page, "Lay out the plate")
    well(page, "A1").drag_to(well(page, "B10"))
    expect(page.locator(".selection")).to_have_text("20 wells selected")
    fill(page, "substrate", "200", "1.6", "right")
    page.get_by_role("columnheader", name="11").click()
    press(page, "Blank")
    for name, amount in (("A12", "175"), ("E12", "75"), ("H12", "0")):
        well(page, name).click()
        fill(page, "standard", amount, "1", "none")
    well(page, "B3").click()
    press(page, "Excluded")
    expect(page.locator(".understood")).to_contain_text("19 curves")

    press(page, "Choose models")
    page.get_by_role("checkbox", name="Hill").uncheck()
    press(page, "Fit")
    expect(report_of(page).locator("body")).to_contain_text("michaelis-menten", ignore_case=True)
    with zipfile.ZipFile(downloaded(page, "Download everything")) as archive:
        [model] = json.loads(archive.read("result.json"))["models"]
    for name, truth in {"vmax": 0.25, "km": 30}.items():
        assert abs(model["parameters"][name]["mean"] - truth) < 4 * model["parameters"][name]["sd"] < 0.3 * truth


def test_dropping_and_painting_by_keyboard_and_touch_with_undo(page, tmp_path):
    drop(page, "new Uint8Array(50_000_001)")
    expect(page.locator("#error-file")).to_contain_text("50 MB")
    drop(page, json.dumps(plate_export()))
    press(page, "Lay out the plate")
    page.locator("[data-part=size]").select_option(label="384 wells")
    well(page, "P24").tap()
    for key in ("Shift+ArrowUp", "Shift+ArrowUp", "Shift+ArrowLeft"):
        page.keyboard.press(key)
    fill(page, "inhibitor", "9", "3", "up")
    page.get_by_role("rowheader", name="A", exact=True).tap()
    press(page, "Blank")
    press(page, "Undo")
    well(page, "A1").tap()
    press(page, "Add to selection")
    well(page, "C3").tap()
    page.locator("[data-part=unit]").select_option("nM")
    fill(page, "inhibitor", "50", "1", "none")
    page.locator("[data-part=label]").fill("=<b>K12A</b>")
    press(page, "Label")

    file = shutil.copy(downloaded(page, "Download this layout"), tmp_path / "layout.csv")
    layout = read_layout(file)
    series = {f"{row}{column}": amount for row, amount in zip("PON", (9, 3, 1), strict=True) for column in (23, 24)}
    assert layout.values["inhibitor"] == {**series, "A1": 0.05, "C3": 0.05}
    assert layout.values["variant"] == dict.fromkeys(("A1", "C3"), "=<b>K12A</b>")
    assert set(layout.values["role"].values()) == {"sample"}
    assert ",=<b>" not in file.read_text()
    page.reload()
    expect(well(page, "C3")).to_have_attribute("title", "C3: inhibitor 0.05 µM, variant =<b>K12A</b>")


def test_typing_is_saved_and_an_error_shows_beside_its_field(page):
    page.get_by_label("Paste cells").fill("x\ty\n1\t2\n2\t3.1\n4\t4.2\n8\t4.9")
    press(page, "Continue")
    expect(page.locator("#error-columns")).to_contain_text("has no")
    page.get_by_label("What x holds").select_option("substrate")
    page.get_by_label("What y holds").select_option("rate")
    page.get_by_label("The unit of x").fill("mM")
    page.keyboard.press("Tab")
    expect(page.locator(".understood")).to_contain_text("substrate (mM)")
    expect(page.locator("#error-columns")).to_be_empty()

    page.get_by_role("link", name="Models").click()
    page.locator("#priors > summary").click()
    page.get_by_label("km", exact=True).fill("10..1 parsecs", **SLOW)
    press(page, "Fit")
    expect(page.locator("[id='error-prior:km']")).to_be_visible(**SLOW)
    expect(page.get_by_label("km", exact=True)).to_have_value("10..1 parsecs")


def test_an_older_tab_does_not_undo_what_was_typed_in_another(page, app):
    address = app.origin + app.paste() + "data"
    page.goto(address)
    other = page.context.new_page()
    other.goto(address)
    other.locator("[name='unit:0']").fill("mM")
    expect(other.locator("#saved")).to_have_text("Saved")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("[name='unit:0']")).to_have_value("mM")
