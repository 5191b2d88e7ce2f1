"""Files as people write them: how they are read, and what a save leaves of them."""

import os
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from surefoot.report_keeper.notes.reader import read_note
from surefoot.report_keeper.notes.writer import set_values
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.records.names import checked_name
from surefoot.report_keeper.storage import index
from tests.report_keeper.support import FITNESS, days_ago

DAY = "2026-10-14"
CLEAN = f"---\ndate: {DAY}\nmetrics:\n  体重_kg: 71.8\n  体脂率_pct: 20.9\n  睡眠_h: 7.5\n---\n"
VALUES = {"体重_kg": 71.8, "体脂率_pct": 20.9, "睡眠_h": 7.5}

SAME_AS_CLEAN = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "gb18030": CLEAN.encode("gb18030"),
    "fence at the end": CLEAN.rstrip(),
    "blank first line": "\n" + CLEAN,
    "slashed date": CLEAN.replace(DAY, "2026/10/14"),
    "chinese date": CLEAN.replace(DAY, "2026年10月14日 周三"),
    "english date": CLEAN.replace(DAY, "Wed, Oct 14th, 2026"),
    "day-first date": CLEAN.replace(DAY, "14.10.2026"),
    "timestamp": CLEAN.replace(DAY, "2026-10-14T07:30:00+08:00"),
    "quoted": CLEAN.replace("71.8", '"71.8"'),
    "decimal comma": CLEAN.replace("71.8", "71,8"),
    "units": CLEAN.replace("71.8", "71.8 kg").replace("20.9", "20.9%"),
    "another unit": CLEAN.replace("71.8", "143.6斤"),
    "unit in the value": CLEAN.replace("体重_kg: 71.8", "体重: 71.8 kg"),
    "full width": CLEAN.replace("71.8", "７１．８").replace(": ", "：").replace("  ", "\u3000"),
    "no spaces, tabs": CLEAN.replace(": ", ":").replace("  ", "\t"),
    "clock": CLEAN.replace("7.5", "7:30"),
    "spelled duration": CLEAN.replace("7.5", "7小时30分"),
    "blanks": CLEAN.replace("metrics:", "metrics:\n  a:\n  b: ~\n  c: 未记录\n  d: '-'"),
    "hours and bare minutes": CLEAN.replace("7.5", "7h30"),
    "chinese keys": CLEAN.replace("date", "日期").replace("metrics", "指标"),
    "wide colon and a comment": CLEAN.replace(": 71.8", "：71.8 # note: fasted"),
    "numbered list": "1. 体重_kg:: 71.8\n2. 体脂率_pct:: 20.9\n3) 睡眠_h:: 7.5\n",
    "flow": "---\nmetrics: {体重_kg: 71.8, 体脂率_pct: 20.9, 睡眠_h: 7.5}\n---\n",
    "top level": CLEAN.replace("metrics:", "id: 202610\nmood: 😀 fine").replace("  ", ""),
    "inline": "体重_kg:: 71.8\n- 体脂率_pct:: 20.9\n\n睡了 [睡眠_h:: 7:30]\n```\nx:: 1\n```\n",
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_a_hand_edited_file_reads_and_saves_like_a_clean_one(folder, content):
    folder.write(content)
    assert folder.values() == {DAY: VALUES}

    folder.save(DAY, {"体重_kg": 72, "步数": 100})
    folder.remove(DAY, "睡眠_h")

    assert folder.values() == {DAY: {"体重_kg": 72, "体脂率_pct": 20.9, "步数": 100}}
    assert "unreadable" not in folder.read()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("步数: 8,500", "ambiguous: write 8500 or 8.5"),
        ("步数: 1\n  步数: 2", "repeated"),
        ("步数: 45:30", "ambiguous: write 45:30 h or 45:30 min"),
        ("步数: lots", "not a number"),
        ("步数: .inf", "not a number"),
        ("步数: [1, 2]", "not a number"),
    ],
)
def test_an_unclear_value_is_named_left_out_and_can_be_corrected(folder, line, cause):
    folder.write(CLEAN.replace("metrics:", f"metrics:\n  {line}"))

    (problem,) = folder.read()["unreadable"]
    assert problem.startswith(f"{FITNESS}/{DAY}-日报.md: '步数'")
    assert cause in problem
    assert folder.values() == {DAY: VALUES}
    assert len(folder.save(DAY, {"步数": 8500})["replaced"]) == 1
    assert folder.values() == {DAY: {**VALUES, "步数": 8500}}


BROKEN = {
    "at odds with its file name": CLEAN.replace(DAY, "2026-10-15"),
    "'2026-10-15' is at odds": CLEAN.replace(f"date: {DAY}", "日期: 2026-10-15"),
    "not a real date": CLEAN.replace(DAY, "2026-02-30"),
    "not the file's first line": f"# 周三\n{CLEAN}",
    "no closing": CLEAN.removesuffix("---\n"),
    "line 5 is not valid YAML": CLEAN.replace("20.9", "a: b"),
    "metrics is repeated": CLEAN.replace("metrics:", "metrics:\nmetrics:"),
    "ambiguous inside": "---\nmetrics: {a: 71,8}\n---\n",
    "nested too deeply": f"---\na: {'[' * 100_000}\n---\n",
    "not text": b"\x00\xff\x81",
    "over the limit": CLEAN + "x" * 300_000,
    "a day holds 200": "".join(f"m{n}:: 1\n" for n in range(201)),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_an_unreadable_file_is_named_never_overwritten_and_blocks_nothing(folder, cause):
    path = folder.write(BROKEN[cause])
    before = path.read_bytes()

    assert cause in folder.save(DAY, {"步数": 1})
    assert cause in folder.remove(DAY)
    assert folder.save("2026-10-13", {"步数": 1})["saved"]
    assert path.read_bytes() == before
    assert cause in folder.read()["unreadable"][0]
    assert path.name in (folder.root / "整体情况.md").read_text()


def test_a_save_leaves_the_persons_bytes_as_they_were(folder):
    head = "\ufeff---\n# 😀 mine\ntags: [ a,b ]\nmetrics:\n    体重_kg：71.8   # 晨起\n"
    head += "{}zip: '010'\n---\n"
    body = "# 周三\n\n跑得很累。  \n\n## 三、状态评估\n我自己的看法"
    path = folder.write((head.format("") + body).replace("\n", "\r\n"))

    folder.save(DAY, {"体重_kg": 72, "步数": 5}, assessment="模型的看法")

    saved = path.read_bytes().decode()
    assert saved.count("\n") == saved.count("\r\n")
    text = saved.replace("\r\n", "\n")
    assert text.startswith(
        head.format("    步数: 5\n").replace("71.8", "72") + "# 周三\n\n跑得很累。  \n"
    )
    assert "## 三、状态评估\n我自己的看法\n" in text
    assert text.index("一、") < text.index("二、") < text.index("模型的看法") < text.index("四、")


@pytest.mark.parametrize("language", ["zh", "en"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "codec"),
    [("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"), ("", "gb18030")],
)
def test_a_save_keeps_the_encoding_and_the_line_endings(folder, mark, codec, newline, language):
    folder.configure(language)
    path = folder.write(f"{mark}{CLEAN}加油 💪\n".replace("\n", newline).encode(codec))

    folder.save(DAY, {"体重_kg": 72})

    saved = path.read_bytes().decode(codec)
    assert saved.startswith(f"{mark}{CLEAN}".replace("71.8", "72").replace("\n", newline))
    assert f"加油 💪{newline}" in saved
    assert not {"\r", "\n"} & set(saved.replace(newline, ""))


def test_a_western_windows_note_becomes_utf_8_to_take_chinese_text(folder):
    note = "---\r\nmetrics:\r\n  Größe_cm: 178\r\n---\r\nMüde – „zu spät“\r\n"
    path = folder.write(note.encode("cp1252"))
    assert folder.values() == {DAY: {"Größe_cm": 178}}

    folder.save(DAY, {"步数": 100})

    assert "Müde – „zu spät“\r\n" in path.read_bytes().decode("utf-8")
    assert folder.values() == {DAY: {"Größe_cm": 178, "步数": 100}}


def test_what_is_typed_inside_generated_parts_survives(folder):
    folder.save(DAY, {"体重_kg": 71.8}, assessment="初稿")
    typed = folder.report(DAY).replace("初稿", "初稿，我改过")
    folder.write(typed.replace("| 体重_kg | 71.8 |", "| 体重_kg | 71.5 |\n\n秤不太准"))
    overview = folder.root / "整体情况.md"
    overview.write_text(overview.read_text().replace("### ", "加油\n\n### ") + "\n我的目标\n")
    assert "'71.5' in the table" in folder.read()["unreadable"][0]

    folder.save(DAY, {"步数": 5}, assessment="二稿")

    assert all(
        text in folder.report(DAY) for text in ("初稿，我改过", "二稿", "秤不太准", "71.5 → 71.8")
    )
    assert [overview.read_text().count(text) for text in ("加油", "我的目标", "### 体重")] == [
        1,
        1,
        1,
    ]


def test_a_hand_edit_is_seen_at_once_and_the_next_save_updates_later_reports(folder):
    folder.save("2026-10-13", {"体重_kg": 72.4})
    folder.save(DAY, {"体重_kg": 71.8})
    path = folder.root / FITNESS / "2026-10-13-日报.md"
    os.utime(path, (0, 0))
    folder.values()

    path.write_text(path.read_text().replace("体重_kg: 72.4", "体重_kg: 72.9"))
    os.utime(path, (0, 0))  # the same size and time, as after a restore

    assert folder.statistics("体重")["change"] == -1.1
    folder.save("2026-12-01", {"步数": 1})
    assert "| 72.9 (2026-10-13) | −1.1 |" in folder.report(DAY)


def test_a_file_that_is_deleted_by_hand_leaves_the_records(folder):
    path = folder.write(CLEAN)
    assert folder.values() == {DAY: VALUES}

    path.unlink()

    assert folder.values() == {}


def test_a_report_that_code_never_wrote_is_left_alone_by_a_backfill(folder):
    path = folder.write(CLEAN)
    folder.save("2026-10-13", {"体重_kg": 72.4})

    assert path.read_text() == CLEAN


def test_two_files_of_one_day_and_conflict_copies_are_named(folder):
    folder.write(CLEAN)
    folder.write("体重_kg:: 70\n步数:: 5\n", f"{DAY}-report.md")
    folder.write(CLEAN, f"{DAY}-日报 (conflicted copy).md")

    assert folder.values() == {DAY: {"体脂率_pct": 20.9, "睡眠_h": 7.5, "步数": 5}}
    assert len(folder.read()["unreadable"]) == 2
    assert "two reports of one day" in folder.save(DAY, {"步数": 6})


def test_a_value_under_a_key_in_another_unit_is_changed_in_place_and_only_once(folder):
    path = folder.write("weight_lb:: 160\n")
    folder.configure(weight={"unit": "kg"})
    folder.save(DAY, {"weight_kg": 71.8})
    saved = path.read_text()

    folder.save(DAY, {"weight_kg": 71.8})

    assert "weight_lb:: 71.8 kg\n" in saved
    assert path.read_text() == saved


def test_an_alias_that_would_change_two_values_stops_the_save(folder):
    text = "---\nmetrics:\n  a: &same 5\n  b: *same\n---\n"
    path = folder.write(text)

    assert folder.save(DAY, {"b": 6}).startswith("Error")
    assert path.read_text() == text


def test_links_are_neither_read_nor_written_through(folder, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / f"{DAY}-日报.md").write_text(CLEAN)
    folder.write("", "notes.txt").with_name(f"{DAY}-日报.md").symlink_to(outside / f"{DAY}-日报.md")
    (folder.root / FITNESS / "charts").symlink_to(outside)
    (folder.root / "linked").symlink_to(outside)

    assert folder.values() == {}
    assert "link" in folder.save(DAY, {"步数": 1})
    assert "link" in folder.save("2026-10-13", {"步数": 1}, vertical="linked")
    assert "link" in folder.save("2026-10-13", {"步数": 1})["warnings"][0]
    assert [path.read_text() for path in outside.iterdir()] == [CLEAN]


@given(
    st.text("ab1 _-:：#\"'\\{}[],&*!|>%@`?😀体.", min_size=1, max_size=8),
    st.decimals(-999, 999, places=3),
)
def test_any_name_and_value_are_read_back_as_written(name, value):
    on = date(2026, 10, 14)
    try:
        assume(checked_name(name.rstrip(": "), "metric") == name)
    except RecordError:
        assume(False)

    text = set_values(set_values("", "v", on, {name: Decimal(1)}), "v", on, {name: value})

    assert read_note(text, on).day.values == {name: value}


@pytest.mark.parametrize("typed", ["71.8左右", "约71.8", "71.8 (晨起)", "71.8, 体脂:: 20.9"])
def test_a_known_metric_with_words_around_its_number_is_named_and_kept(folder, typed):
    folder.save("2026-10-13", {"体重_kg": 72.4})
    folder.write(f"体重:: {typed}\nbook:: 1984 by Orwell\n")

    (problem,) = folder.read()["unreadable"]
    assert f"{DAY}-日报.md: '体重': {typed!r}" in problem
    assert folder.save(DAY, {"体重_kg": 71.8})["replaced"] == [f"体重: {typed} → 71.8"]
    assert "unreadable" not in folder.read()
    assert "book:: 1984 by Orwell\n" in folder.report(DAY)


def test_a_count_of_things_created_is_a_metric_and_the_notes_own_time_is_not(folder):
    folder.write("---\nprs_created: 3\ncreated: 20261014\ndate modified: 1791961200\n---\n")

    assert folder.values() == {DAY: {"prs_created": 3}}


def test_a_value_or_a_remark_typed_into_a_table_row_is_not_lost(folder):
    folder.save("2026-10-13", {"跑步_km": 5})
    folder.save(DAY, {"体重_kg": 71.8})
    typed = folder.report(DAY).replace("未记录", "6.5")
    folder.write(typed.replace("| 体重_kg | 71.8 |", "| 体重_kg | 71.8 | 空腹"))
    (problem,) = folder.read()["unreadable"]
    assert "'跑步_km' is '6.5' in the table" in problem

    folder.save(DAY, {"步数": 5})

    assert all(text in folder.report(DAY) for text in ("跑步_km: 6.5 → ∅", "空腹"))


def test_a_remark_in_a_table_of_converted_values_raises_no_problem(folder):
    folder.save(DAY, {"体重_kg": 71.8})
    folder.configure(体重={"unit": "lb"})
    folder.save(DAY, {"步数": 5})
    folder.write(folder.report(DAY).replace("| 步数 | 5 |", "| 步数 | 5 |\n\n下雨"))

    assert "unreadable" not in folder.read()


def test_another_programs_report_keeps_its_text_and_its_four_sections(folder):
    titles = (
        "一、真实客观数据展示",
        "二、与历史数据的趋势对比",
        "三、当前状态评价",
        "四、建议与计划",
    )
    theirs = CLEAN + "".join(f"\n## {title}\n\n第{title[0]}段\n" for title in titles)
    folder.write(theirs)
    assert folder.read()["reports"][0]["assessment"] == "第三段"

    folder.save(DAY, {"步数": 5}, assessment="好")

    lines = iter(folder.report(DAY).splitlines())
    assert all(line in lines for line in theirs.splitlines())
    assert folder.report(DAY).count("\n## ") == 4


@pytest.mark.parametrize("name", [f"日报-{DAY}.md", f"{DAY} (1).md", f"{DAY}-周三-日报.md"])
def test_a_report_under_another_name_is_named(folder, name):
    folder.write(CLEAN, name)
    folder.write("Agenda", f"{DAY}-meeting.md")
    folder.write("An idea", "202610141030.md")

    (problem,) = folder.read()["unreadable"]
    assert name in problem


def test_rebuilding_the_overview_also_updates_the_reports_after_a_hand_edit(folder):
    folder.save("2026-10-13", {"体重_kg": 72.4})
    folder.save(DAY, {"体重_kg": 71.8})
    edited = folder.report("2026-10-13").replace("体重_kg: 72.4", "体重_kg: 72.9")
    folder.write(edited, "2026-10-13-日报.md")

    folder.call("save_overview", [])

    assert "| 72.9 (2026-10-13) | −1.1 |" in folder.report(DAY)


def test_a_save_checks_each_file_once_and_still_sees_every_edit(folder, monkeypatch):
    monkeypatch.setattr(index, "_SETTLING_NS", -1)  # every file is trusted as soon as it is read
    folder.save(days_ago(1), {"体重_kg": 71.8})
    folder.save(days_ago(1), {"评审数": 4}, vertical="工作")
    for vertical, old, new in ((FITNESS, "71.8", "71.25"), ("工作", "评审数: 4", "评审数: 417")):
        (path,) = (folder.root / vertical).glob("*.md")
        path.write_text(path.read_text().replace(old, new))
    walked, walk = [], index.walk
    monkeypatch.setattr(index, "walk", lambda root, name: walked.append(name) or walk(root, name))

    folder.save(days_ago(0), {"步数": 8123})

    assert sorted(walked) == sorted([FITNESS, "工作"])
    overview = folder.documents()["整体情况.md"].replace(",", "")
    assert all(value in overview for value in ("71.25", "417", "8123"))
