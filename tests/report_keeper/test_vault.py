"""An Obsidian vault as the records folder, and moving all the documents between stores."""

import zipfile
from datetime import date

import pytest
from langgraph.store.memory import InMemoryStore
from typer.testing import CliRunner

from surefoot.cli import app
from surefoot.report_keeper.archive import Merge, unpacked, write_archive
from surefoot.report_keeper.drafts import draft, read_goal
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.notes.reader import read_note
from surefoot.report_keeper.records.days import Change
from surefoot.report_keeper.records.kinds import shown
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.storage.folder import FolderStore
from surefoot.report_keeper.storage.platform import PlatformStore

DAY = date(2025, 6, 9)
NOTE = """---
cssclass: wide
publish: true
journaled: false
body:
  calm: 3
---
# Monday

Sketched the [[Osprey]] budget. #mass:64.2kg

piano:: 40m

### Habits
- [ ] Cold shower
### To do
- [x] Call the bank
"""


@pytest.fixture(autouse=True)
def no_charts(monkeypatch):
    monkeypatch.setattr("surefoot.report_keeper.rendering.renderer.redraw", lambda *_: None)


def fill(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return root


def contents(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def run(*arguments):
    return CliRunner().invoke(app, ["reports", *map(str, arguments)])


def opened(root=None):
    store = FolderStore(root) if root else PlatformStore(InMemoryStore())
    return Journal(store, Renderer(DAY, "en"))


def load(journal, place):
    with unpacked(place) as source:
        merge = Merge(source, journal)
        assert merge.problems + merge.write() == []
    return +merge.days


@pytest.mark.parametrize(
    ("path", "vertical"),
    [
        ("2025-06-09.md", "Notes"),
        ("2025/06/2025-06-09 Mon.md", "Notes"),
        ("2025/06/09.md", "Notes"),
        ("2025/2025-06-09-report.md", "2025"),
        ("Log/2025/06-June/2025-06-09-Monday.md", "Log"),
        ("Log/2025/June/09 Monday.md", "Log"),
        ("Log/Days/Monday, June 9th 2025.md", "Log"),
        ("Log/2025-06-09 (Mon).md", "Log"),
        ("@Log/20250609.md", "'@Log"),
        ("Log/09-06-2025.md", "Log"),
        ("日记/2025年/6月/2025年6月9日 星期一.md", "日记"),
        ("日记/2025-06-09_周一.md", "日记"),
        ("日记/2025-06-09 星期日.md", "日记"),
        ("日记/2025年/6月9日.md", "日记"),
    ],
)
def test_a_daily_note_is_read_wherever_it_lies_and_nothing_changes(tmp_path, path, vertical):
    fill(tmp_path, {path: "pages:: 12", ".obsidian/daily-notes.json": '{"format": "DD-MM-YYYY"}'})
    before = contents(tmp_path)

    result = run("export", "--root", tmp_path)

    assert result.stdout.splitlines()[1:] == [f"{DAY},{vertical},pages,12"]
    assert result.stderr == ""
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (
            NOTE,
            {"journaled": "0", "calm": "3", "mass_kg": "64.2", "piano_min": "40"}
            | {"Cold shower": "0"},
        ),
        (
            "---\nam:\n  focus: 2\npm:\n  focus: 4\nnap:\n  hours: 1\n---\n",
            {"am_focus": "2", "pm_focus": "4", "nap_hours": "1"},
        ),
        ("supper:: 19:15\nsleep:: 07:30", {"supper": "19:15", "sleep_h": "7.5"}),
        (
            "swim:: 900m\nclimb:: 30m\nrun:: 30m",
            {"swim_m": "900", "climb_m": "30", "run_min": "30"},
        ),
        ("**打卡**\n- [x] 📖 背单词\n- [x] Walk 30 min", {"背单词": "1", "Walk 30 min done": "1"}),
        ("- [x] Floss\n- [x] Pay rent\n- [ ] Tidy #habit", {"Floss": "1", "Tidy": "0"}),
        ("due:: 25/12\n`#a:1` and a.org/#b:2", {}),
    ],
)
def test_properties_fields_tags_and_habit_boxes_are_values(text, values):
    note = read_note(text, DAY)

    assert {name: shown(value) for name, value in note.day.values.items()} == values
    assert note.problems == ()


def test_what_is_left_out_is_named_in_commands_and_in_chat(folder):
    others = [
        "_Templates/2025-06-01.md",
        "Forms/2025-06-02.md",
        "Log/2025-W23.md",
        "Log/2025-06-03 Dentist.md",
        "Log/04-06-2025.md",
        "Log/old/2025-06-05-report.md",
    ]
    hidden = [".trash/2025-06-06.md", "Log/2025-06-09.md"]
    fill(folder.root, dict.fromkeys(others + hidden, "pages:: 12"))
    fill(folder.root, {".obsidian/templates.json": '{"folder": "Forms"}'})

    result, in_chat = run("export", "--root", folder.root), str(folder.call("list_verticals", []))

    assert result.stdout.splitlines()[1:] == [f"{DAY},Log,pages,12"]
    assert [path for path in others if path not in result.stderr or path not in in_chat] == []


@pytest.mark.parametrize(
    ("path", "vertical"), [("Log/2025/06/2025-06-09 Monday.md", "Log"), ("2025-06-09.md", "Notes")]
)
def test_a_save_edits_the_note_in_place_and_a_removal_can_be_undone(folder, path, vertical):
    note = fill(folder.root, {path: NOTE}) / path
    given = {"mass": "64 kg", "piano": "+20 min", "journaled": "yes", "calm": 5, "Cold shower": 1}

    assert folder.save(str(DAY), given, vertical)["saved"]

    saved, expected = note.read_text(), NOTE
    edits = {"64.2": "64", "40m": "60 min", "false": "true", "calm: 3": "calm: 5", "[ ]": "[x]"}
    for old, new in edits.items():
        expected = expected.replace(old, new)
    assert all(part in saved for part in expected.split("---\n"))
    assert list(folder.root.rglob("2025-06-09*")) == [note]

    folder.call("remove_record", [], vertical=vertical, date=str(DAY))
    assert not note.exists()
    folder.call("remove_record", [], vertical=vertical, date=str(DAY), undo=True)
    assert note.read_text().count("Osprey") == 1
    assert folder.values()[str(DAY)]["piano_min"] == 60


def test_two_notes_of_a_day_are_read_together_and_each_keeps_its_own_values(folder):
    folder.save(str(DAY), {"steps": 900}, "Log")
    note = fill(folder.root, {"Log/2025/2025-06-09.md": "pages:: 12\n\nRain.\n"}) / "Log/2025"

    folder.save(str(DAY), {"pages": 14, "steps": 950}, "Log")

    assert folder.values() == {str(DAY): {"pages": 14, "steps": 950}}
    assert (note / "2025-06-09.md").read_text().endswith("pages:: 14\n\nRain.\n")
    day = opened(folder.root).history("Log").days[DAY]
    assert "Rain." in day.prose

    moved = folder.call("remove_record", [], vertical="Log", date=str(DAY), move_to="2025-06-08")
    assert "merge them" in moved
    assert list(folder.values()) == [str(DAY)]

    fill(note, {"2025-06-09.md": "steps:: 1\n"})
    assert "differ on steps" in folder.read()["unreadable"][0]


@pytest.mark.parametrize("target", ["folder", None])
@pytest.mark.parametrize(("source", "name"), [("folder", "all.zip"), (None, "all")])
def test_documents_come_back_whole_and_only_once(tmp_path, source, name, target):
    old, new = opened(source and tmp_path / "old"), opened(target and tmp_path / "new")
    old.define("Log", dict([read_goal(old.history("Log"), "run_km", "at least 20 a week")]))
    for metrics, note in [({"run_km": "+3"}, ""), ({"run_km": "+3"}, ""), ({}, "风很大 [sic]")]:
        old.commit("Log", [draft(old.history("Log"), DAY, metrics, note).change])
    change, found = draft(old.history("Log"), DAY, {"bp": "118/76", "piano": "yes", "t": "99 F"})
    prose = Change(DAY, {}, "Steady.", "Rest.", text="# Mine\n\nx:: 1")
    old.commit("Log", [change], found)
    old.commit("Log", [prose])
    old.refresh("A good week.")
    write_archive(old, tmp_path / name)

    assert load(new, tmp_path / name) == {"new": 1}
    assert load(new, tmp_path / name) == {"unchanged": 1}

    before, after = old.history("Log"), new.history("Log")
    assert after.days == before.days
    assert after.days[DAY].prose == "# Mine\n\nx:: 1\n\n风很大 [sic]\n\nSteady.\n\nRest."
    assert after.definitions == before.definitions
    assert "A good week." in new.store.document("overview.md")


def test_a_vault_imports_into_the_platform_store_without_doubling_a_known_total(tmp_path):
    vault, new = opened(fill(tmp_path, {"1. Log/2025-06-09.md": NOTE})), opened()
    vault.commit("1. Log", [draft(vault.history("1. Log"), DAY, {"piano": "+20 min"}).change])
    new.commit("1 Log", [draft(new.history("1 Log"), DAY, {"piano_min": 60}).change])

    assert load(new, tmp_path) == {"changed": 1}
    assert load(new, tmp_path) == {"unchanged": 1}

    history = new.history("1 Log")
    assert history.series["piano_min"].values == [60]
    assert history.series["journaled"].kind == "habit"
    assert history.days[DAY].prose.count("Osprey") == 1


def test_the_commands_carry_a_vault_byte_for_byte(tmp_path):
    path, archive = "Log/2025/2025-06-09 Mon.md", tmp_path / "all.zip"
    old = fill(tmp_path / "old", {path: NOTE, "Ideas/Osprey.md": "Later."})

    assert run("export", "--root", old, "--documents", archive).exit_code == 0
    assert "exists already" in run("export", "--root", old, "--documents", archive).stderr
    assert "1 new" in run("import", archive, "--root", tmp_path / "new", "--dry-run").stdout
    assert not (tmp_path / "new").exists()
    assert "1 new" in run("import", archive, "--root", tmp_path / "new").stdout

    assert (tmp_path / "new" / path).read_text() == NOTE
    assert (tmp_path / "new/Ideas/Osprey.md").read_text() == "Later."


@pytest.mark.parametrize("name", ["../2025-06-09.md", "{}/2025-06-09.md", "a\\..\\..\\x.md"])
def test_a_name_that_leads_out_of_the_root_stops_the_import(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("Log/2025-06-08.md", "pages:: 1")
        archive.writestr(name.format(tmp_path), "pages:: 1")

    result = run("import", tmp_path / "all.zip", "--root", tmp_path / "new")

    assert "outside the records folder" in result.stderr
    assert list(tmp_path.iterdir()) == [tmp_path / "all.zip"]


@pytest.mark.parametrize(
    ("later", "total"),
    [([(6, "")], 8), ([(6, ""), ("+1", "")], 8), ([(4, "18:00")], 8), ([("+1", "20:00")], 9)],
)
def test_older_documents_are_not_added_to_a_value_that_was_corrected(tmp_path, later, total):
    journal = opened(None)

    def say(*amounts):
        for km, time in amounts:
            change = draft(journal.history("Log"), DAY, {"run_km": km}, time=time).change
            journal.save("Log", change)

    say((5, ""), (3, "18:00"))
    write_archive(journal, tmp_path / "all")
    say(*later)
    load(journal, tmp_path / "all")

    assert journal.history("Log").days[DAY].values == {"run_km": total}
