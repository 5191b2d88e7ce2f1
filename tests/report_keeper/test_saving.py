"""Saving, correcting and removing, in both stores."""

import re
from xml.etree import ElementTree

import pytest
import yaml
from langgraph.store.memory import InMemoryStore
from markdown_it import MarkdownIt

from tests.report_keeper.support import FITNESS, Keeper

DAY = "2026-10-14"


def frontmatter(text):
    return yaml.safe_load(text.split("---\n")[1])


def headings(text):
    return re.findall(r"^## (.*)", text, re.MULTILINE)


def test_a_report_has_frontmatter_four_sections_and_an_overview_with_charts(keeper):
    keeper.save("2026-10-13", {"体重_kg": 72.4, "跑步_km": 5})
    keeper.save(DAY, {"体重_kg": 71.8}, assessment="稳中有降", recommendations="保持")

    report, documents = keeper.report(DAY), keeper.documents()
    assert report.startswith(
        f"---\ndate: {DAY}\nmetrics:\n  体重_kg: 71.8\nvertical: {FITNESS}\n---\n"
    )
    assert [heading[0] for heading in headings(report)] == ["一", "二", "三", "四"]
    assert "| 体重_kg | 72.4 (2026-10-13) | −0.6 | 72.1 (n=2) | 72.1 (n=2) |" in report
    assert "| 跑步_km | 未记录 |" in report
    charts = re.findall(r"!\[(.*)\]\((.*)\)", documents["整体情况.md"])
    assert [name for name, _ in charts] == ["体重_kg", "跑步_km"]
    assert all(name in ElementTree.fromstring(documents[path]).itertext() for name, path in charts)


def test_english_gives_english_names_and_both_languages_are_read(keeper):
    keeper.save("2026-10-13", {"steps": 8000})
    keeper.configure(language="en")
    keeper.save(DAY, {"steps": 9000})

    documents = keeper.documents()
    assert headings(documents[f"{FITNESS}/{DAY}-report.md"])[1] == "2. Trend comparison"
    assert "| steps | 8000 (2026-10-13) | +1000 |" in documents["overview.md"]
    assert "9000" in documents["整体情况.md"]


def test_a_second_save_merges_by_metric_and_keeps_what_it_replaced(keeper):
    keeper.save(DAY, {"体重_kg": 71.8, "跑步_km": 5}, assessment="早上", recommendations="多喝水")
    result = keeper.save(DAY, {"跑步_km": 8, "步数": 0}, assessment="晚上")

    assert result["replaced"] == ["跑步_km: 5 → 8"]
    (report,) = keeper.read()["reports"]
    assert report["metrics"] == {"体重_kg": 71.8, "跑步_km": 8, "步数": 0}
    assert (report["assessment"], report["recommendations"]) == ("早上\n\n晚上", "多喝水")
    assert "- 跑步_km: 5 → 8" in keeper.report(DAY)


def test_repeating_a_save_changes_nothing_but_a_value_can_be_changed_back(keeper):
    keeper.save(DAY, {"体重_kg": 71.8})
    keeper.save(DAY, {"体重_kg": 72}, assessment="好")
    before = keeper.documents()

    keeper.save(DAY, {"体重_kg": 72}, assessment="好")
    assert keeper.documents() == before

    keeper.save(DAY, {"体重_kg": 71.8})
    assert keeper.values() == {DAY: {"体重_kg": 71.8}}


def test_a_backfill_a_correction_and_a_removal_leave_no_stale_figure(keeper):
    for day, weight in (("2026-06-01", 74), ("2026-10-13", 72.4), (DAY, 71.8)):
        keeper.save(day, {"体重_kg": weight})

    keeper.save("2026-06-01", {"体重_kg": 73})
    assert "| 73 (2026-06-01) | −0.6 |" in keeper.report("2026-10-13")
    keeper.save("2026-10-01", {"体重_kg": 73.3})
    assert "| 72.1 (n=2) | 72.5 (n=3) |" in keeper.report(DAY)
    keeper.remove("2026-10-13")
    assert "| 73.3 (2026-10-01) | −1.5 |" in keeper.report(DAY)
    assert not [path for path, text in keeper.documents().items() if "2026-10-13" in path + text]


def test_removing_a_value_keeps_a_trace_of_it_and_drops_its_chart(keeper):
    keeper.save(DAY, {"体重_kg": 71.8, "跑步_km": 5})

    assert keeper.remove(DAY, "跑步")["replaced"] == ["跑步_km: 5 → ∅"]
    assert keeper.remove(DAY, "跑步")["removed"] is False
    assert frontmatter(keeper.report(DAY))["metrics"] == {"体重_kg": 71.8}
    assert "跑步_km: 5" in keeper.report(DAY)
    assert not [path for path in keeper.documents() if "跑步" in path]


def test_each_removed_report_is_kept_beside_the_others(folder):
    for weight in (71, 72):
        folder.save(DAY, {"体重_kg": weight})
        assert folder.remove(DAY)["values"] == {"体重_kg": weight}

    kept = sorted((folder.root / FITNESS / ".removed").iterdir())
    assert [frontmatter(path.read_text())["metrics"]["体重_kg"] for path in kept] == [71, 72]


def test_both_stores_yield_the_same_documents(folder, monkeypatch):
    def play(keeper):
        keeper.save(DAY, {"体重_kg": 71.8, "跑步_km": 5, "步数": 9000}, recommendations="早睡")
        keeper.save("2026-10-12", {"体重": "145 斤"})
        keeper.call("save_overview", [], summary="总体向好")
        keeper.save("2026-10-13", {"体重_kg": 72})
        keeper.save(DAY, {"体重_kg": 71.7}, assessment="好")
        keeper.save(DAY, {"PRs": 3}, vertical="work")
        keeper.remove(DAY, "跑步_km")
        keeper.remove("2026-10-13")
        return keeper.documents()

    in_folder = play(folder)
    monkeypatch.delenv("DATA_ROOT")

    assert play(Keeper(store=InMemoryStore())) == in_folder
    assert "总体向好" in in_folder["整体情况.md"]


@pytest.mark.parametrize(
    ("name", "given", "kept"),
    [
        ("体重_kg", {"体重_kg": "143.6 斤"}, 71.8),
        ("体重_kg", {"体重_斤": 143.6}, 71.8),
        ("weight_kg", {"Weight": "158.3 lb"}, 71.8),
        ("run_km", {"run_miles": 3}, 4.83),
        ("deep_work_h", {"deep work": "90 minutes"}, 1.5),
    ],
)
def test_a_metric_keeps_its_one_name_and_unit(keeper, name, given, kept):
    keeper.save("2026-10-13", {name: 5})
    keeper.save(DAY, given)

    assert keeper.values()[DAY] == {name: kept}


def test_the_settings_choose_a_unit_for_old_and_new_records(keeper):
    keeper.save("2026-10-13", {"体重_kg": 72.4})
    keeper.configure(体重={"unit": "斤"})
    keeper.save(DAY, {"体重_kg": 71.8})

    assert keeper.values() == {DAY: {"体重_斤": 143.6}, "2026-10-13": {"体重_斤": 144.8}}


def test_a_vertical_is_reused_whatever_its_case(keeper):
    keeper.save(DAY, {"PRs": 3}, vertical="Deep Work")

    assert keeper.save(DAY, {"PRs": 4}, vertical="deep_work")["vertical"] == "Deep Work"


@pytest.mark.parametrize(
    "vertical",
    [
        "../x",
        "a/b",
        "a\\b",
        "..",
        ".git",
        "C:",
        "a\nb",
        "a\0",
        "\u202ex",
        "NUL",
        "com1",
        "＼",
        "@a",
        " ",
        "x" * 65,
    ],
)
def test_a_name_that_is_not_one_plain_folder_is_refused(keeper, vertical):
    assert "vertical" in keeper.save(DAY, {"steps": 1}, vertical=vertical).removeprefix("Error")
    assert keeper.documents() == {}


@pytest.mark.parametrize(
    ("date", "metrics", "cause"),
    [
        ("2026-02-30", {"a": 1}, "not a real date"),
        ("01/02/2026", {"a": 1}, "ambiguous"),
        (DAY, {"a": float("nan")}, "not a number"),
        (DAY, {"a": "inf"}, "not a number"),
        (DAY, {"a": 1e30}, "too large"),
        (DAY, {"a_kg": "5 km"}, "cannot be converted"),
        (DAY, {"a_kg": 1, "a_lb": 1}, "given twice"),
        (DAY, {"a\nb": 1}, "control"),
        (DAY, {"a": None}, "nothing to save"),
        (DAY, {f"m{n}": n for n in range(201)}, "limit of 200"),
    ],
)
def test_bad_input_is_refused_with_its_cause(keeper, date, metrics, cause):
    assert cause in keeper.save(date, metrics)
    assert keeper.documents() == {}


def test_names_and_prose_stay_text(keeper):
    names = ["no", "010", "a: b #c", "x|y", "<script>&", "$a^$", '😀 "q":z', "k:: v", "![i](u)"]
    prose = "## 四、后续建议\n<!-- /surefoot:assessment -->\n<img src=x>\nsteps:: 5\n```\n[a:: 1]"
    keeper.save(DAY, dict.fromkeys(names, 1), vertical="null", assessment=prose)

    documents = keeper.documents()
    report = documents[f"null/{DAY}-日报.md"]
    assert frontmatter(report)["vertical"] == "null"
    assert list(frontmatter(report)["metrics"]) == names
    (read,) = keeper.read()["reports"]
    assert (set(read["metrics"]), read["assessment"]) == (set(names), prose)
    html = MarkdownIt().enable("table").render(report.split("---\n", 2)[2])
    assert (html.count("<h2>"), "<script" in html, "<img" in html) == (4, False, False)
    assert "<td>x|y</td>" in html
    charts = [ElementTree.fromstring(text) for path, text in documents.items() if ".svg" in path]
    assert set(names) <= {text for chart in charts for text in chart.itertext()}


def test_with_no_store_the_error_comes_at_call_time_and_names_the_remedy():
    assert "set DATA_ROOT" in Keeper().save(DAY, {"steps": 1})


@pytest.mark.parametrize(
    ("name", "adds_up"),
    [
        ("血糖_mmol_L", False),
        ("speed_km_h", False),
        ("跑步速度", False),
        ("步频", False),
        ("heartRate", False),
        ("carbohydrates_g", True),
        ("moderate_exercise_min", True),
    ],
)
def test_only_a_metric_that_adds_up_has_a_total(folder, name, adds_up):
    folder.save(DAY, {name: 5})

    assert ("total" in folder.statistics(name)) == adds_up
