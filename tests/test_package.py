import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import surefoot

SOURCE = Path(surefoot.__file__).parent
# A package may import those on the lines below its own.
LAYERS = [
    "cli",
    "supervisor",
    "report_keeper react_reliable testing middleware auth",
    "serving compat",
    "policies",
    "loop",
    "providers",
    "reliability tools",
    "quantities internals environment",
    "common",
]


def module_at(path):
    parts = path.relative_to(SOURCE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


TREES = {module_at(p): ast.parse(p.read_text(encoding="utf-8")) for p in SOURCE.rglob("*.py")}


def imports_of(module):
    """Those for type checking and those inside functions count too."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom) and node.module in TREES:
            named = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in TREES else node.module for name in named)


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
    depth = {package: at for at, layer in enumerate(LAYERS) for package in layer.split()}
    upward = [
        f"{module} imports {target}"
        for module in TREES.keys() - {"surefoot"}
        for target in imports_of(module)
        if (own := module.split(".")[1]) != (other := target.split(".")[1])
        if depth[other] <= depth[own]
    ]
    assert upward == []


def test_no_imports_form_a_circle():
    order = TopologicalSorter({module: set(imports_of(module)) for module in TREES}).static_order()
    assert set(order) == set(TREES)


def test_every_module_is_in_a_package():
    assert [path.name for path in SOURCE.glob("*.py")] == ["__init__.py"]


def test_no_two_files_remember_something_under_one_name():
    source = "".join(map(ast.unparse, TREES.values()))
    names = re.findall(r"= (Turn|Thread)Value(?:\[.*\])?\('(\w+)'", source)
    assert ("Turn", "steps") in names
    assert len(names) == len(set(names))
