"""The configs pass LangGraph's own commands, and make Dockerfiles whose paths exist."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from pkgutil import resolve_name

import pytest
from packaging.requirements import Requirement

from surefoot.serving.packages import EXTRAS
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
    (install,) = re.findall(r"^RUN .* -c /api/constraints.txt (lang.*)$", text, re.M)
    assert not set(install) & set("<>")  # a shell would take these for redirections
    assert sorted(Requirement(word).name for word in shlex.split(install)) == sorted(EXTRAS)


@pytest.mark.parametrize("config", CONFIGS)
def test_an_image_and_the_manual_have_the_versions_of_the_extras(config):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    manual = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")

    for listed in config_in(config)["dependencies"][1:]:
        package, lowest = listed.split("~=")
        *same, raised, _ = lowest.split(".")
        too_high = ".".join([*same, str(int(raised) + 1)])
        extra = project["optional-dependencies"][EXTRAS[package]]
        assert extra == [f"{package}>={lowest},<{too_high}"]
        assert f"| `{EXTRAS[package]}` | `{listed}` |" in manual


def test_the_configs_serve_the_same_routes():
    paths = (config_in(c)["http"]["app"] for c in (*CONFIGS, "deploy/aegra.json"))
    assert {named_by(path, ".").routes[0].path for path in paths} == {"/reports"}


def test_the_configs_serve_the_same_graphs():
    default, deploy, aegra = (config_in(c)["graphs"] for c in (*CONFIGS, "deploy/aegra.json"))

    assert default.keys() == deploy.keys() == aegra.keys()
    for name, entry in default.items():
        graph = named_by(entry["path"], ".")
        assert resolve_name(deploy[name]["path"]) is named_by(aegra[name], "..") is graph
        assert deploy[name]["description"] == entry["description"]
