"""`studyline ui`, in a real browser."""

import re
import shutil
import signal
import socket

import psutil
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.slow
PATIENCE = 120_000
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def page():
    """A page that reaches loopback only, and must not have asked for anything else."""
    elsewhere = []
    assert shutil.which("chromium"), "Install Chromium, as `make programs` does."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        context = browser.new_context(viewport={"width": 1600, "height": 1200})
        context.route(
            re.compile(r"^(?!http://127\.0\.0\.1:)"), lambda route: elsewhere.append(route.request.url) or route.abort()
        )
        context.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        yield context.new_page()
    assert elsewhere == []


def open_job(page, ui):
    page.goto(f"{ui.dagster}/jobs")
    page.get_by_role("link", name="run_tiny").click()
    return page.get_by_role("button", name="Materialize all")


def follow(page, link):
    page.goto(link.first.get_attribute("href"))


def test_from_a_click_in_dagster_to_the_report_and_mlflows_comparison(fresh, finished, start_ui, page):
    ui = start_ui(fresh)
    open_job(page, ui).click()
    first = ui.run(0)
    assert (first.succeeded, list(first.assets.values())) == (True, ["computed"] * 9)
    assert fresh.outputs() == finished.outputs()

    open_job(page, ui).click(modifiers=["Shift"])
    page.locator(".CodeMirror-line", has_text="set:").click()
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    page.keyboard.insert_text("model.axes=0")
    page.get_by_role("dialog").get_by_role("button", name="Materialize").click()
    variant = ui.run(1)
    assert (variant.succeeded, variant.assets["features"], variant.assets["model"]) == (True, "reused", "computed")
    assert fresh.outputs() == finished.outputs()

    assert fresh.computed() == []
    page.goto(f"{ui.dagster}/runs")
    expect(page.get_by_role("link", name=ui.run(2).id[:8])).to_be_visible()
    for shown, text in {
        "features": "All that the model may see",
        "features?view=checks": "Identifiers are present",
        "cohort": "Row count",
        "evaluation": "coverage",
    }.items():
        page.goto(f"{ui.dagster}/assets/tiny/{shown}")
        expect(page.get_by_text(text).first).to_be_visible()

    page.goto(f"{ui.dagster}/assets/tiny/report")
    page.get_by_text("[Show Markdown]").click()
    expect(page.get_by_role("dialog").get_by_role("img", name="trajectories")).not_to_have_js_property(
        "naturalWidth", 0
    )
    follow(page, page.locator("a[href$='index.html']"))
    expect(page.get_by_role("heading", name="Claims")).to_be_visible()
    page.go_back()
    follow(page, page.locator("a[href*='/#/experiments/']"))
    expect(page.get_by_role("link", name="Dagster run")).to_have_attribute("href", f"{ui.dagster}/runs/{first.id}")

    page.goto(fresh.json("compare", "tiny")["url"])
    expect(page.get_by_role("link", name=re.compile(r"^tiny-\w{8}$"))).to_have_count(2)
    page.get_by_role("checkbox", name="Select all runs").check()
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.get_by_text("Comparing 2 Runs")).to_be_visible()
    expect(page.get_by_role("row", name="model.axes 0 2")).to_be_visible()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_it_listens_on_loopback_serves_only_reports_and_leaves_no_process(lab, start_ui, eventually, free_port, stop):
    with socket.create_server(("127.0.0.1", busy := free_port())):
        (lab.root / ".dagster/port").write_text(str(busy))
        ui = start_ui(lab)
    family = [own := psutil.Process(ui.process.pid), *own.children(recursive=True)]
    listening = {each.laddr for member in family for each in member.net_connections() if each.status == "LISTEN"}
    port = int(ui.dagster.rpartition(":")[2])
    assert listening == {("127.0.0.1", port + offset) for offset in range(3)}
    assert port > busy
    assert "already running" in lab.shell("studyline ui", status=2)

    paths = ("tiny/report/index.html", "raw/cohort.csv", "tiny/cohort/manifest.json", "tiny/report/..%2F..%2Fraw")
    assert [requests.get(f"http://127.0.0.1:{port + 2}/{path}").status_code for path in paths] == [200, 404, 404, 404]

    ui.process.send_signal(stop)
    assert ui.process.wait(120) == (0 if stop == signal.SIGINT else -stop)
    eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in family))
