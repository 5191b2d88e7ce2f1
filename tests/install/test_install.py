"""The package as a user gets it: in a new venv outside the checkout, with nothing pinned."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.deploy.support import GRAPHS, ROOT, example

PYTHONS = os.environ["SUREFOOT_TEST_PYTHONS"].split()


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built.as_uri()


@pytest.fixture
def git():
    """The last commit. The pip that comes with Python 3.11 refuses such a URL without a host."""
    return ROOT.as_uri().replace("file://", "git+file://localhost", 1)


@pytest.fixture
def project():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder).resolve()


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("version", PYTHONS)
def test_an_install_runs_the_demo_and_serves_the_manuals_config(request, project, version, source):
    python, venv = run(ROOT / ".ci/python", version, cwd=project).strip(), project / "venv"
    run(python, "-m", "venv", venv, cwd=project)
    requirement = f"surefoot[server] @ {request.getfixturevalue(source)}"
    run(venv / "bin/pip", "install", requirement, cwd=project)

    demo = run(venv / "bin/surefoot", "demo", cwd=project)
    script, config = Path(__file__).with_name("serve.py"), example("json", "surefoot.auth")
    seen = json.loads(run(venv / "bin/python", script, config, cwd=project))

    assert all(f". {graph}: " in demo for graph in GRAPHS)
    assert Path(seen["home"]).is_relative_to(venv / f"lib/python{version}")
    assert seen["answers"] == dict.fromkeys(GRAPHS, "Hello.")
    assert seen["without_a_key"] == 401
    assert seen["page"] == 200
