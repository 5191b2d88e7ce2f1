import ast
import subprocess
import sys
from pathlib import Path

import surefoot

LAYERS = {
    "cli": 5,
    "supervisor": 4,
    "middleware": 3,
    "report_keeper": 3,
    "testing": 3,
    "react_reliable": 3,
    "loop": 2,
    "reliability": 1,
    "providers": 1,
    "serving": 2.5,
    "compat": 2.5,
    "tools": 1,
}


def test_each_public_name_is_what_it_says():
    assert all(getattr(surefoot, name).__name__ == name for name in surefoot.__all__)


def test_importing_needs_no_key_connects_nowhere_and_leaves_the_extras_alone(tmp_path):
    program = """
import sys
seen = []
watched = ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, _: event in watched and seen.append(event))
from surefoot import *
import surefoot.react_reliable.graph, surefoot.report_keeper.graph, surefoot.supervisor.graph
extras = ("langgraph_api", "langgraph_cli", "fastapi", "sse_starlette", "psycopg", "mcp")
print(seen, [name for name in extras if name in sys.modules])
"""
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path
    )
    assert run.stdout.strip() == "[] []", run.stderr
    assert list(tmp_path.iterdir()) == []


def test_imports_point_one_way():
    root = Path(surefoot.__file__).parent
    upward = [
        f"{path.relative_to(root)} imports {node.module}"
        for package, layer in LAYERS.items()
        for path in (root / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("surefoot.")
        if (target := node.module.split(".")[1]) != package and LAYERS.get(target, 0) >= layer
    ]
    assert upward == []
