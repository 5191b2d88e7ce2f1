"""The manual's examples run."""

import re
from contextlib import nullcontext
from pathlib import Path

import pytest

from surefoot.testing import Call, DevServer
from tests.support import last

ROOT = Path(__file__).parents[1]
LOCAL_SERVER = "http://127.0.0.1:2024"
EXAMPLES = {
    f"{page} {number}": code
    for page in ("README.md", "docs/python-api.md", "docs/teams.md")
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

    if "print(" in code:
        assert "It is 7006652." in capsys.readouterr().out
