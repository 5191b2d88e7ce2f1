"""The configs pass LangGraph's own commands, and make Dockerfiles whose paths exist."""

import json
import re
import shlex
import subprocess
import sys
from pkgutil import resolve_name

import pytest

from tests.deploy.support import GRAPHS, ROOT, config_in

CONFIGS = ("langgraph.json", "deploy/langgraph.json")


def langgraph(*arguments):
    command = [sys.executable, "-m", "langgraph_cli", *arguments]
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def named_by(path, root):
    """The object at a module path, or at a file path that starts with `root`."""
    in_file = re.fullmatch(rf"{re.escape(root)}/graphs/(.+)\.py(:\w+)", path)
    return resolve_name(in_file[1].replace("/", ".") + in_file[2] if in_file else path)


@pytest.mark.parametrize("config", CONFIGS)
def test_a_config_is_valid(config):
    assert langgraph("validate", "--config", config).strip().endswith("valid. (3 graphs found)")


@pytest.mark.parametrize("config", CONFIGS)
def test_a_dockerfile_installs_the_package_and_names_its_graphs(config, tmp_path):
    langgraph("dockerfile", "--config", config, tmp_path / "Dockerfile")
    text = (tmp_path / "Dockerfile").read_text(encoding="utf-8")

    (home,) = re.findall(r"^(?:ADD|COPY --from=\S+) \. (/deps/.+)$", text, re.M)
    # The command quotes without escaping, so an apostrophe in a description breaks this line.
    lines = (shlex.split(line) for line in re.findall(r"^ENV (.+)$", text, re.M))
    variables = dict(assignment.split("=", 1) for (assignment,) in lines)
    graphs = json.loads(variables["LANGSERVE_GRAPHS"])
    assert home == f"/deps/{ROOT.name}"
    assert tuple(named_by(graphs[name]["path"], home).name for name in GRAPHS) == GRAPHS
    assert ("surefoot.auth:auth" in variables.get("LANGGRAPH_AUTH", "")) is ("deploy" in config)


def test_the_configs_serve_the_same_graphs():
    default, deploy, aegra = (config_in(c)["graphs"] for c in (*CONFIGS, "deploy/aegra.json"))

    assert default.keys() == deploy.keys() == aegra.keys()
    for name, entry in default.items():
        graph = named_by(entry["path"], ".")
        assert resolve_name(deploy[name]["path"]) is named_by(aegra[name], "..") is graph
        assert deploy[name]["description"] == entry["description"]
