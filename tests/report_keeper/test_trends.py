"""The figures that `read_reports` gives, from files written by hand."""

import json
from datetime import date, timedelta

from tests.report_keeper.support import days_ago


def record(folder, metric, values):
    for day, value in values.items():
        folder.write(f"{metric}:: {value}\n", f"{day}.md")


def test_means_count_only_the_days_that_have_a_record(folder):
    record(folder, "steps", {"2026-09-14": 900, "2026-09-15": 300, "2026-10-07": 0})
    record(folder, "steps", {"2026-10-08": 100, "2026-10-10": "", "2026-10-14": 200})

    steps = folder.statistics("steps")

    assert steps["mean_7_days"] == {"value": 150, "records": 2}
    assert steps["mean_30_days"] == {"value": 150, "records": 4}
    assert (steps["total"], steps["change"]) == (1500, 100)
    assert steps["minimum"] == {"date": "2026-10-07", "value": 0}
    assert steps["maximum"] == {"date": "2026-09-14", "value": 900}


def test_the_rate_and_the_trend_follow_the_calendar_not_the_count_of_records(folder):
    record(folder, "weight_kg", {"2026-10-01": 73, "2026-10-02": 72.9, "2026-10-15": 71.6})
    assert folder.statistics("weight")["weekly_rate"] == -0.7

    record(folder, "weight_kg", {"2026-12-03": 74, "2026-12-10": 71})
    assert folder.statistics("weight")["trend"] == 72  # a week old, so half the weight


def test_monthly_records_still_have_a_rate(folder):
    record(folder, "weight_kg", {"2026-08-01": 74, "2026-10-10": 72})

    assert folder.statistics("weight")["weekly_rate"] == -0.2


def test_a_zero_or_a_gap_ends_a_streak_and_an_unfinished_today_does_not(folder):
    runs = {9: 5, 8: 5, 7: 5, 6: 0, 5: 5, 4: 5, 2: 5, 1: 5}
    record(folder, "run_km", {days_ago(age): km for age, km in runs.items()})
    run = folder.statistics("run")
    assert (run["streak"], run["longest_streak"]) == (2, 3)

    record(folder, "run_km", {days_ago(0): 0})
    assert folder.statistics("run")["streak"] == 0


def test_a_goal_is_projected_only_while_the_metric_heads_for_it(folder):
    record(folder, "weight_kg", {days_ago(14): 74, days_ago(7): 73.5, days_ago(0): 73})

    def goal(**settings):
        folder.configure(weight=settings)
        return folder.statistics("weight")["goal"]

    assert goal(goal=70) == {"target": 70, "percent": 25, "projected": days_ago(-42)}
    assert goal(goal=80) == {"target": 80, "percent": 0}
    assert goal(goal=73.2) == {"target": 73.2, "percent": 100}
    assert goal(goal=70, start=76)["percent"] == 50
    folder.call("save_overview", [])
    assert f"| weight_kg | 70 | 50% | {days_ago(-42)} |" in folder.documents()["整体情况.md"]


def test_reviews_cross_the_end_of_the_year_and_only_totals_add_up(folder):
    record(folder, "reading", {"2025-12-28": 10, "2025-12-29": 20, "2026-01-04": 40})

    def reviews(period):
        found = folder.statistics("reading", review=period)["reviews"]
        return [(r["period"], r["mean"]["value"], r.get("total"), r.get("change")) for r in found]

    assert reviews("week") == [("2025-W52", 10, None, None), ("2026-W01", 30, None, 20)]
    folder.configure(reading={"aggregation": "total"})
    assert reviews("month") == [("2025-12", 15, 30, None), ("2026-01", 40, 40, 25)]


def test_a_long_range_has_exact_statistics_and_a_bounded_size(folder):
    record(folder, "steps", {date(2024, 1, 1) + timedelta(n): n for n in range(700)})

    found = folder.read(start="2024-01-01", end="2024-12-31", review="week")

    assert (found["statistics"][0]["records"], found["statistics"][0]["total"]) == (366, 66795)
    assert found["reports"][0]["date"] == "2024-12-31"
    assert len(found["reports"]) + found["left_out"]["reports"] == 366
    assert len(json.dumps(found, ensure_ascii=False)) < 8000


def test_an_unknown_name_is_answered_with_the_known_ones(folder):
    record(folder, "steps", {"2026-10-14": 1})

    assert "there are: 运动健身" in folder.read(vertical="work")
    assert "there are: steps" in folder.read(metric="weight")
    assert folder.call("list_verticals", [])["verticals"][0]["metrics"] == "steps"
