"""What the page holds. `tests/browser` has what it shows."""

import json
import re
from datetime import UTC, date, datetime, timedelta

import pytest

from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.options import record_store
from surefoot.report_keeper.page.content import page_content
from surefoot.report_keeper.rendering.renderer import Renderer
from tests.deploy.support import reports


def content_at(keeper, *time):
    now = datetime(*time, tzinfo=UTC)
    journal = Journal(record_store(None, keeper.store), Renderer(now.date()))
    return json.loads(page_content(journal, now))


def records_in(document):
    return json.loads(re.search(r'type="application/json">(.*?)</script', document, re.S)[1])


def test_the_page_follows_each_save_and_each_new_day(keeper):
    def steps(*time):
        return content_at(keeper, *time)["verticals"][0]["metrics"][0]

    keeper.save("2025-03-01", {"steps": 9000})
    assert steps(2025, 3, 2, 12)["values"] == [9000]

    keeper.save("2025-03-02", {"steps": 7000})
    assert steps(2025, 3, 2, 12)["values"] == [9000, 7000]
    assert (steps(2025, 3, 2, 12)["streak"], steps(2025, 3, 9, 12)["streak"]) == (2, 0)


def test_the_small_hours_belong_to_the_day_that_is_ending_until_the_new_one_has_a_record(folder):
    def today():
        return date(1970, 1, 1) + timedelta(content_at(folder, 2025, 3, 2, 0, 52)["today"])

    folder.save("2025-03-01", {"steps": 9000})
    assert today() == date(2025, 3, 1)
    folder.save("2025-03-02", {"steps": 100})
    assert today() == date(2025, 3, 2)


def test_the_command_writes_a_private_file_with_the_prose_and_what_is_unreadable(folder, tmp_path):
    prose = "A heron </script><!-- by the weir"
    folder.write(f"---\nsteps: 9000\n---\n{prose}\n")
    folder.write("---\nsteps: [\n---\n", "2026-10-15-日报.md")
    file = tmp_path / "page.html"

    result = reports("page", "--root", folder.root, "-o", file)

    (vertical,) = records_in(file.read_text(encoding="utf-8"))["verticals"]
    assert prose in vertical["reports"][0]
    assert "2026-10-15" in vertical["problems"][0]
    assert "2026-10-15" in result.stderr
    assert file.stat().st_mode & 0o077 == 0
    assert reports("page", "--root", folder.root).stdout == file.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (["-o", "missing/page.html"], "No such file"),
        (["--timezone", "Mars/Olympus"], "Mars/Olympus"),
        (["--url", "http://127.0.0.1:1"], "not both"),
    ],
)
def test_the_command_refuses_in_one_line(tmp_path, options, error):
    result = reports("page", "--root", tmp_path, *options)
    assert (result.exit_code, result.stdout) == (1, "")
    assert error in result.stderr.splitlines()[-1]
