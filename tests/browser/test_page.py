"""The report keeper's page in a real browser, as a file and from the dev server."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from langgraph.store.memory import InMemoryStore
from playwright.sync_api import expect

from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.page.content import page_content
from surefoot.report_keeper.page.document import page_document
from surefoot.report_keeper.records.days import Change, Entry
from surefoot.report_keeper.records.kinds import Pair, TimeOfDay, average, shown
from surefoot.report_keeper.records.metrics import MetricSettings
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.storage.platform import PlatformStore
from surefoot.report_keeper.trends.figures import smoothed
from surefoot.report_keeper.trends.goals import by_week
from surefoot.testing import DevServer
from tests.deploy.support import KEYS, calling, key_of, reports, serving
from tests.report_keeper.invented import SETTINGS, invent

NOW = datetime(2026, 10, 17, 21, tzinfo=UTC)
TODAY = NOW.date()
RANGES = ("30 days", "90 days", "1 year", "All time")
MARKUP = "</script><img src=x onerror=alert(1)><!-- **a** ${1} &amp;"

expect.set_options(timeout=30_000)


def new_journal():
    return Journal(PlatformStore(InMemoryStore()), Renderer(TODAY))


def written(journal, folder):
    (folder / "page.html").write_bytes(page_document(page_content(journal, NOW), None))
    return (folder / "page.html").as_uri()


@pytest.fixture(scope="module")
def journal():
    invent(journal := new_journal(), 400)
    return journal


@pytest.fixture(scope="module")
def file(journal, tmp_path_factory):
    return written(journal, tmp_path_factory.mktemp("page"))


def card(page, metric):
    return page.locator(f'[data-metric="{metric}"]')


def figure(page, metric, name):
    return card(page, metric).locator(f'dt:text-is("{name}") + dd')


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_today_and_the_goals_come_before_a_chart_of_each_kind(visit, file):
    page = visit(file)

    expect(page.locator("h2")).to_have_text(["Today", "Goals", "Health", "Daily reports"])
    expect(page.locator("#today")).to_contain_text("The knee felt fine.")
    expect(page.locator("#goals")).to_contain_text("at least 20 km a week")
    expect(card(page, "Stretching").locator(".calendar i")).to_have_count(90)
    expect(card(page, "Run_km").locator(".legend")).to_contain_text("Each week")
    has_colour = """(canvas, [red, green]) => canvas.getContext("2d")
        .getImageData(0, 0, canvas.width, canvas.height).data
        .some((value, at, all) => !(at % 4) && Math.hypot(value - red, all[at + 1] - green) < 6)"""
    for name in SETTINGS.keys() - {"Stretching"}:
        canvas = card(page, name).locator("canvas")
        assert canvas.evaluate(has_colour, [0x0F, 0x76]), name
        assert canvas.evaluate(has_colour, [0x7C, 0x5C]) is (name == "Blood_pressure_mmhg"), name


def test_each_range_has_the_figures_that_the_reports_would_give(visit, file, journal):
    page, series = visit(file), journal.history("Health").series

    for label, days in zip(RANGES, (30, 90, 365, 400), strict=True):
        page.get_by_label(label).check()
        parts = {n: one.between(TODAY - timedelta(days - 1), TODAY) for n, one in series.items()}
        for name in ("Weight_kg", "Bedtime", "Blood_pressure_mmhg", "Mood"):
            expect(figure(page, name, "Mean")).to_have_text(shown(average(parts[name].values)))
        total = figure(page, "Run_km", "Total").inner_text()
        assert Decimal(total.replace(",", "")) == sum(parts["Run_km"].values)
        expect(page.locator(".calendar .kept")).to_have_count(int(sum(parts["Stretching"].values)))


def test_the_keyboard_reads_the_charts_and_opens_a_day(visit, file, journal):
    page, series = visit(file), journal.history("Health").series
    for key in ("Tab", "Tab", "Tab", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.get_by_label("30 days")).to_be_checked()

    page.keyboard.press("Tab")
    for name, one in series.items():
        for key in ("Tab", "End"):
            page.keyboard.press(key)
        expected = f"{shown(one.values[-1])}"
        if name == "Run_km":
            expected = f"Week of Oct 12, 2026: {shown(by_week(one)[date(2026, 10, 12)])} km"
        elif name == "Stretching":
            expected = "Kept" if one.values[-1] else "Missed"
        else:
            expect(card(page, name)).to_contain_text(f"Trend {shown(smoothed(one, -1))}")
        expect(card(page, name).locator(".readout")).to_contain_text(expected)

    for key in ("ArrowLeft", "Enter"):
        page.keyboard.press(key)
    day = series["Weight_kg"].dates[-2]
    expect(page.locator(":focus time")).to_have_attribute("datetime", str(day))


def test_the_reports_can_be_paged_and_searched(visit, file):
    page = visit(file)
    page.get_by_role("button", name="Show earlier days").click()
    expect(page.locator("#reports details")).to_have_count(28)

    page.get_by_label("Search notes").fill("KNEE")
    expect(page.locator("#reports details")).to_have_count(1)


def test_a_dark_chinese_phone_gets_its_own_page_and_can_change_it(visit, file):
    phone = {"viewport": {"width": 340, "height": 700}, "timezone_id": "America/Los_Angeles"}
    page = visit(file, locale="zh-CN", color_scheme="dark", has_touch=True, **phone)

    expect(page.locator("header")).to_contain_text("整体情况2026年10月17日")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 22, 23)")
    assert fits_its_window(page)
    assert page.evaluate("Object.keys(WORDS.zh)") == page.evaluate("Object.keys(WORDS.en)")

    # Two taps in one place would be a double tap.
    for name, x, reading in (("Run_km", 80, "起的一周"), ("Weight_kg", 220, "平滑趋势")):
        card(page, name).locator(".chart").tap(position={"x": x, "y": 60})
        expect(card(page, name).locator(".readout")).to_contain_text(reading)

    page.get_by_role("button", name="English").click()
    page.get_by_role("button", name="Light").click()
    page.get_by_label("All time").check()
    expect(page.locator("h1")).to_have_text("Overview")
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 245, 241)")
    assert fits_its_window(page)


def test_notes_and_names_stay_text(visit, tmp_path):
    journal, name = new_journal(), "<b onclick=alert(1)>x</b>"
    entry = Entry({name: Decimal(3)}, MARKUP + "w" * 300)
    journal.define("a&lt;b", {name: MetricSettings(goal=5)})
    journal.commit("a&lt;b", [Change(TODAY, {}, MARKUP, MARKUP, adds=(entry,), text=MARKUP)])

    page = visit(written(journal, tmp_path), viewport={"width": 340, "height": 700})

    assert page.locator("#reports .parts").inner_text().count(MARKUP) == 4
    expect(page.locator("#goals h3")).to_have_text(name)
    expect(page.locator("#vertical-0 h2")).to_have_text("a&lt;b")
    expect(page.locator("img, [onclick]")).to_have_count(0)
    assert fits_its_window(page)


def test_sparse_and_odd_records_are_drawn_in_every_range(visit, tmp_path):
    journal = new_journal()
    expect(visit(written(journal, tmp_path)).locator("main")).to_contain_text("no records yet")
    kinds = {"balance": "total", "floss": "habit", "bp": "pair", "zero": "level", "old": "level"}
    journal.define("h", {name: MetricSettings(kind=kind) for name, kind in kinds.items()})
    days = {
        date(1900, 1, 1): {"old": Decimal("999999999999"), "floss": Decimal(1)},
        TODAY - timedelta(2): {"bedtime": TimeOfDay.at(1420), "bp": Decimal(120)},
        TODAY - timedelta(1): {
            "bedtime": TimeOfDay.at(20),
            "balance": Decimal("-0.001"),
            "zero": Decimal(0),
            "bp": Pair(Decimal(122), Decimal(80)),
        },
        date(2199, 1, 1): {"future": Decimal(1)},
    }
    journal.commit("h", [Change(on, values) for on, values in days.items()])

    page = visit(written(journal, tmp_path))

    expect(page.locator("#today")).to_contain_text("The last report is from Oct 16, 2026.")
    for label in RANGES:
        page.get_by_label(label).check()
        expect(figure(page, "bedtime", "Mean")).to_have_text("00:00")
        expect(figure(page, "bp", "Mean")).to_have_text("121/80")
        expect(page.locator(".chart")).to_have_count(6 if label == "All time" else 4)
        assert not {"NaN", "undefined", "null"} & set(page.locator("main").inner_text().split())


def test_a_served_page_asks_for_the_key_and_shows_that_users_records(visit):
    with serving(KEYS) as site:
        for user in ("alice", "bob"):
            entry = {"vertical": "days", "date": "today", "note": f"A note by {user}"}
            with site.client(user) as client:
                client.runs.wait(None, "report-keeper", input=calling("save_daily_report", **entry))
        page = visit(f"{site.url}/reports")

        def sign_in(key):
            page.get_by_label("Your key").fill(key)
            page.keyboard.press("Enter")

        sign_in("not-a-key")
        expect(page.get_by_role("alert")).to_have_text("That key was not accepted.")
        sign_in(key_of("alice"))
        expect(page.locator("#reports")).to_contain_text("A note by alice")
        page.reload()
        expect(page.locator("#reports")).to_contain_text("A note by alice")

        page.get_by_role("button", name="Sign out").click()
        page.reload()
        sign_in(key_of("bob"))
        expect(page.locator("#reports")).to_contain_text("A note by bob")
        assert "alice" not in page.content()
        assert not any(key_of(user) in url for user in ("alice", "bob") for url in page.addresses)


def test_a_server_without_users_shows_its_folder_as_of_the_browsers_day(visit, tmp_path):
    (tmp_path / "h").mkdir()
    (tmp_path / "h" / "2026-10-18.md").write_text("steps:: 9000\n", encoding="utf-8")
    with DevServer({"DATA_ROOT": str(tmp_path)}) as server:
        page = visit(f"{server.url}/reports", timezone_id="Asia/Shanghai")
        page.clock.set_fixed_time(NOW)
        page.reload()

        expect(page.locator("#today")).to_contain_text("steps9,000")
        assert '"values":[9000.0]' in reports("page", "--url", server.url).stdout
        assert "Blocking call" not in server.log
