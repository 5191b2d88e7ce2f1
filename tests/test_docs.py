"""The manual's examples run, its links lead somewhere, and its settings are the schemas'."""

import re
from contextlib import nullcontext
from pathlib import Path

import pytest

from scripts import settings_page
from surefoot.policies import options
from surefoot.testing import Call, DevServer
from tests.support import agent, last, returning

ROOT = Path(__file__).parents[1]
LOCAL_SERVER = "http://127.0.0.1:2024"
PAGES = (
    "docs/outside-members.md",
    "README.md",
    "docs/actions.md",
    "docs/long-work.md",
    "docs/python-api.md",
    "docs/research.md",
    "docs/teams.md",
    "docs/tools.md",
)
EXAMPLES = {
    f"{page} {number}": code
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL), 1
    )
}


def multiplier(request):
    if last(request)["role"] == "tool":
        return f"It is {last(request)['content']}."
    return Call("calculator", {"expression": "1234 * 5678"})


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(provider, capsys, name):
    code, provider.otherwise = EXAMPLES[name], multiplier

    with DevServer(provider.env) if LOCAL_SERVER in code else nullcontext() as server:
        exec(code.replace(LOCAL_SERVER, server.url) if server else code, {})

    printed = capsys.readouterr().out
    if "mistakes" in code:
        assert f"```text\n{printed}```" in (ROOT / "README.md").read_text(encoding="utf-8")
    elif "print(" in code:
        assert "It is 7006652." in printed


def test_the_example_of_a_policy_does_what_the_page_says(provider, monkeypatch):
    page, example = (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], example)
    monkeypatch.setitem(options.OPTIONS, "max_searches", example["MAX_SEARCHES"])
    monkeypatch.setattr(options, "POLICIES", [example["SearchLimit"], *options.POLICIES])
    provider.add(Call("web_search"), Call("web_search"), "Done.")

    graph = agent([returning("A hit.", "web_search")], max_searches=2, checkpointer=None)

    assert graph.invoke({"messages": "Search."})["stop_reason"] == "step_limit"
    assert "the limit of 2 searches" in last(provider.requests[2])["content"]


def test_the_settings_page_is_up_to_date():
    assert settings_page.PAGE.read_text(encoding="utf-8") == settings_page.page(), "Run make docs."


def test_each_link_has_its_file_and_its_heading():
    broken = []
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
