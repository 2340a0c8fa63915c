"""The pages in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from kbc import atomic

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PHONE = {"width": 360, "height": 740}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--disable-gpu"])


@pytest.fixture
def site(serve):
    return lambda path: str(serve(path).base_url).rstrip("/")


@pytest.fixture
def page(browser, site):
    """A phone's page. It may not fail in a script, break its own policy, or ask another host for anything."""
    page, faults = browser.new_page(viewport=PHONE), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on(
        "request", lambda ask: ask.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(ask.url)
    )
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.close()
    assert faults == []


def test_the_configurator_leads_to_a_product_by_keyboard_and_by_touch(page, site, paper):
    page.goto(site(paper))
    heading = page.locator("h1")
    for key, shown in (("1", "size?"), ("Backspace", "stacker?"), ("?", "size?")):
        page.keyboard.press(key)
        expect(heading).to_have_text(shown)
    page.go_back()
    expect(heading).to_have_text("stacker?")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".candidates .out")).to_have_text("JL302")
    page.get_by_role("button", name="smallish").click()
    expect(heading).to_have_text("JL305")
    page.reload()
    expect(heading).to_have_text("JL305")

    page.get_by_role("button", name="Start again").click()
    expect(heading).to_have_text("stacker?")
    page.keyboard.press("1")
    page.get_by_role("button", name="large nothing fits").click()
    page.get_by_role("button", name="JL303").click()
    expect(heading).to_have_text("JL303")
    expect(page.locator(".answers b")).to_have_text(["large", "medium"])


def test_a_mistyped_number_is_refused_and_markup_stays_text(page, site, write):
    name, value = "<img src=x onerror=alert(1)>", "</p><script>alert(1)</script>"
    page.goto(site(write(f"{name},model\n1.5,{value}\n7.5,plain\n", "cases.csv")))
    field = page.get_by_label(name, exact=True)
    field.fill("<b>many</b>")
    field.press("Enter")
    expect(page.locator(".stage [role=alert]")).to_contain_text('"<b>many</b>" is not a value')
    field.fill("2")
    field.press("Enter")
    expect(page.locator("h1")).to_have_text(value)


def test_a_live_edit_arrives_and_a_broken_one_is_shown(page, site, paper):
    page.goto(f"{site(paper)}/report")
    page.select_option("[name=size]", "large")
    page.select_option("[name=stacker]", "large")
    expect(page.locator(".verdict .value")).to_have_text("JL302")
    expect(page.locator(".rule.fired")).to_contain_text("stacker = large")
    page.locator(".rule.fired summary").click()

    edited = paper.read_text(encoding="utf-8").replace("JL302", "JL300")
    atomic.write(paper, edited)
    expect(page.locator(".verdict .value")).to_have_text("JL300")
    expect(page.locator(".rule[open] tbody")).to_contain_text("JL300")
    atomic.write(paper, edited.replace("| small  | small  |", "| tiny   | small  |"))
    expect(page.locator("#problems")).to_contain_text('"tiny" is not a value of size')
    expect(page.locator(".verdict .value")).to_have_text("JL300")


def test_a_note_is_tried(page, site, demo):
    url, note = site(demo), demo / "batch" / "note-01.png"
    page.goto(f"{url}/report")
    page.set_input_files("[type=file]", note)
    expect(page.locator(".verdict")).to_contain_text("note.class")
    for name, reading in {"uv": "fail", "magnetic": "fail", "infrared": "fail", "thread": "absent"}.items():
        page.select_option(f"[name={name}]", reading)
    expect(page.locator(".verdict .value")).to_have_text("suspect")
    expect(page.locator("#table-pocket .fired")).to_contain_text("pocket = suspect")

    page.goto(url)
    page.set_input_files("[type=file]", note)
    expect(page.locator(".candidates .out")).to_have_text("reject")


def test_many_rules_can_be_filtered(page, site, write):
    page.goto(site(write("a,b\n" + "".join(f"x{n},y{n}\n" * 2 for n in range(30)), "cases.csv")) + "/report")
    page.get_by_role("searchbox").fill("Y17")
    expect(page.locator(".rule:visible .outcome")).to_have_text(["b = y17"])
