"""`surefoot reports` on a real folder."""

import subprocess
import sys

import pytest
from typer.testing import CliRunner

from surefoot.cli import app
from surefoot.testing import Call
from tests.cli.support import closed_port

HEADER = "date,vertical,metric,value\n"
EXPORT = HEADER + (
    "2026-10-13,健康,体重_kg,72.4\n2026-10-13,健康,步数,8500\n2026-10-14,健康,体重_kg,71.8\n"
)
WIDE = "日期,体重(kg),步数\n2026-10-13,72.4,8500\n2026-10-14,71.8,\n"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "records").mkdir()
    return tmp_path / "records"


@pytest.fixture
def run(root):
    def run(*arguments, **options):
        return CliRunner().invoke(app, ["reports", *arguments, "--root", str(root)], **options)

    return run


@pytest.fixture
def load(run):
    return lambda sheet, *options: run("import", "-", "--vertical", "健康", *options, input=sheet)


SHEETS = {
    "export": EXPORT,
    "wide": WIDE,
    "unit after a space": WIDE.replace("(kg)", " KG"),
    "gb18030": WIDE.encode("gb18030"),
    "excel unicode text": WIDE.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "german": "sep=;\nDatum;体重 [kg];步数\n13.10.2026;72,4;8.500\n14.10.2026;71,8;\n",
    "american": 'Date,体重_kg,步数\n10/13/26,72.4,"8,500"\n10/14/26,71.8,N/A\n',
    "titles and totals": f"体脂秤导出,,\n日期:,2026-10-15,\n,,\n{WIDE}合计,144.2,8500\n",
    "serial dates": WIDE.replace("2026-10-13", "46308").replace("2026-10-14", "46309"),
    "unit without a separator": WIDE.replace("(kg)", "kg"),
    "row of units": WIDE.replace("(kg),步数", ",步数\n,(kg),步"),
    "column of units": "Date,体重,Unit,步数\n2026-10-13,72.4,kg,8500\n2026-10-14,143.6,斤,\n",
    "day beside date": "Day,Date,体重_kg,步数\nTue,2026-10-13,72.4,8500\nWed,2026-10-14,71.8,\n",
    "zero for unmeasured": WIDE.replace("步数", "步数,体脂率(%)").replace("8500", "8500,0.0"),
    "scale app": "序号,测量时间,体重,步数,备注\n1,2026/10/13 21:05,72.4kg,500,饭后\n"
    "2,2026/10/13 7:05,145.8斤,8000,\n3,2026/10/14 7:00,71.8kg,--,晨起\n",
}


@pytest.mark.parametrize("sheet", SHEETS.values(), ids=SHEETS)
def test_a_sheet_as_people_save_it_imports_like_a_clean_one(run, load, sheet):
    assert load(sheet).stdout.endswith("Values: 3 new, 0 replaced, 0 unchanged.\n")
    assert run("export").stdout == EXPORT


@pytest.mark.parametrize("days", [1, 3, 28])
def test_a_german_sheet_from_windows_keeps_its_letters(run, load, days):
    rows = "".join(f"{day:02}.02.2026;178;71,8\r\n" for day in range(1, days + 1))
    load(f"Datum;Größe (cm);Gewicht (kg)\r\n{rows}".encode("cp1252"), "--date-order", "dmy")

    assert run("export").stdout.count(",健康,Größe_cm,178\n") == days


def test_an_import_writes_reports_and_the_overview_and_a_second_changes_nothing(load, root):
    load(WIDE, "--language", "en")

    assert "−0.6" in (root / "健康/2026-10-14-report.md").read_text()
    assert "71.8 (2026-10-14)" in (root / "overview.md").read_text()
    assert load(WIDE).stdout == "Values: 0 new, 0 replaced, 3 unchanged.\n"


def test_a_dry_run_counts_and_writes_nothing(run, load):
    load(WIDE)

    assert (
        "1 new, 1 replaced, 2 unchanged" in load(WIDE.replace("71.8,", "70,9"), "--dry-run").stdout
    )
    assert run("export").stdout == EXPORT


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("date,a\n01/02/2026,1\n", "--date-order dmy or mdy"),
        ('date,a\n2026-10-14,"8,500"\n', "line 2, 'a': '8,500' is ambiguous"),
        ("date,a\n2026-10-14,1\n2026-02-30,2\n", "line 3: '2026-02-30' is not a real date"),
        ("date,a\n2026-10-14,1\n2026-10-14,2\n", "lines 2, 3: a is given as 1 and 2"),
        ("date,a\n2026-10-14,71,8\n", "more cells than the header"),
        ('date,a,note\n2026-10-13,1,"x\n2026-10-14,2,y\n', "quote that is not closed"),
        ("date,a_kg\n2026-10-14,heavy\n", "not a number"),
        ("date,a\n2126-10-14,1\n", "in the future"),
        (f"{HEADER}2026-10-14,../x,a,1\n", "names a folder"),
        ("日期,成员,体重\n2026-10-13,爸爸,80\n2026-10-14,妈妈,55\n", "more than one person"),
        ("Date,Weight,Fat,Unit\n2026-10-14,158,20,lb\n", "could describe 'Weight' or 'Fat'"),
        ("Date,km,Time\n2026-10-14,5,25:30\n", "'Time': '25:30' is ambiguous"),
        ("a,b\n1,2\n", "name a column date"),
        (b"PK\x03\x04", "save it as CSV"),
        (HEADER, "no values"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named_and_nothing_is_imported(load, root, sheet, cause):
    result = load(sheet)

    assert (result.exit_code, list(root.iterdir())) == (1, [])
    assert cause in result.stderr


def test_a_column_of_numbers_is_a_metric_whatever_its_title(run, load):
    load("Date,Units,Time\n2026-10-14,2,45\n")

    assert run("export").stdout == f"{HEADER}2026-10-14,健康,Time,45\n2026-10-14,健康,Units,2\n"


def test_options_settle_what_is_ambiguous(run, load):
    sheet = 'date,a\n01/02/2026,"8,500"\nsoon,1\n'
    result = load(sheet, "--date-order", "dmy", "--decimal", ".", "--skip-invalid")

    assert "line 3" in result.stderr
    assert run("export").stdout == f"{HEADER}2026-02-01,健康,a,8500\n"


def test_names_that_a_spreadsheet_would_run_stay_text_and_come_back(run, load):
    sheet = f"{HEADER}2026-10-14,'=1+1,\"'@SUM(1,2)x\",-5\n"

    assert load(sheet).stdout.startswith("=1+1: 2026-10-14 to 2026-10-14: @SUM(1,2)x")
    assert run("export").stdout == sheet


def test_export_warns_of_a_broken_file_and_import_leaves_it_alone(run, load, root):
    load(WIDE)
    (root / "健康/2026-10-14-日报.md").write_text("---\nbroken")

    result = run("export")

    assert (result.exit_code, result.stdout) == (0, EXPORT.rpartition("2026-10-14")[0])
    assert result.stderr == "warning: 健康/2026-10-14-日报.md: the frontmatter has no closing ---\n"
    assert "no closing" in load(WIDE).stderr


def test_a_deployment_that_is_down_is_an_error_not_a_traceback():
    with closed_port() as url:
        result = CliRunner().invoke(app, ["reports", "export", "--url", url])

    assert (result.exit_code, "cannot be reached" in result.stderr) == (1, True)


def test_the_env_file_can_name_the_records(load, surefoot, tmp_path):
    load(WIDE)
    (tmp_path / ".env").write_text("DATA_ROOT=records\n")

    assert surefoot.installed("reports", "export").stdout == EXPORT


def test_help_and_export_load_neither_langgraph_nor_the_plotting_library(load, root):
    load(WIDE)
    program = f"""
import sys
from surefoot.cli import app
app(["--help"], standalone_mode=False)
app(["reports", "export", "--root", {str(root)!r}], standalone_mode=False)
slow = ("langgraph", "langchain", "langsmith", "matplotlib")
print([name for name in sys.modules if name.startswith(slow)])
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)

    assert output.endswith(f"{EXPORT}[]\n")


@pytest.mark.parametrize("options", [["--url", ""], ["-H", "X-Api-Key: key"]])
def test_options_meant_for_a_deployment_never_reach_the_local_folder(surefoot, tmp_path, options):
    (tmp_path / ".env").write_text("DATA_ROOT=records\n")
    (tmp_path / "a.csv").write_text("date,steps\n2026-10-14,8000\n")

    result = surefoot("reports", "import", "a.csv", "--vertical", "walks", *options)

    assert (result.returncode, "--url" in result.stderr) == (1, True)
    assert not (tmp_path / "records").exists()


def test_records_that_chat_kept_in_its_database_can_be_exported(surefoot, provider):
    entry = {"vertical": "body", "date": "2026-10-14", "metrics": {"weight_kg": 71.8}}
    provider.add(Call("save_daily_report", entry), "Saved.")
    surefoot("chat", "--graph", "report-keeper", "71.8 kg on 2026-10-14")

    assert surefoot("reports", "export").stdout == HEADER + "2026-10-14,body,weight_kg,71.8\n"
