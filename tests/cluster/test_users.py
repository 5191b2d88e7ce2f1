"""The dev server's tests of users, on Aegra, and where Aegra differs."""

from tests.deploy.support import calling, reports
from tests.deploy.test_users import *  # noqa: F403


def test_a_name_with_a_full_stop_keeps_reports_but_cannot_export_them(site):
    user, entry = "d.e@example.org", {"vertical": "work", "date": "today", "metrics": {"PRs": 4403}}
    with site.client(user) as client:
        client.runs.wait(None, "report-keeper", input=calling("save_daily_report", **entry))
        state = client.runs.wait(None, "report-keeper", input=calling("read_reports"))

    assert "4403" in state["messages"][-2]["content"]
    assert "answered 500" in reports("export", *site.options(user)).stderr
