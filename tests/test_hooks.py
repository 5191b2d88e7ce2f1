"""`make hooks` on a scratch repository, whose `make check` is a stand-in."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CHECK = 'check:\n\techo "$${GIT_DIR:-clean}" > checked\n\ttest ! -e broken\n'


def run(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def git(folder, *arguments):
    result = run(folder, "git", *arguments)
    assert result.returncode == 0, result.stderr


def install(folder):
    return run(folder, "make", "--file", ROOT / "Makefile", "hooks")


def push(folder):
    return run(folder, "git", "push", "origin", "HEAD").returncode == 0


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT_", "MAKE"))]:
        monkeypatch.delenv(name)
    (tmp_path / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    git(tmp_path, "init", "--bare", "origin.git")
    git(tmp_path, "clone", "origin.git", "my clone")
    clone = tmp_path / "my clone"
    shutil.copytree(ROOT / ".ci", clone / ".ci")
    (clone / "graphs/surefoot").mkdir(parents=True)
    (clone / "graphs/surefoot/__init__.py").touch()
    (clone / "Makefile").write_text(CHECK)
    git(clone, "add", ".")
    git(clone, "commit", "--message", "Start")
    return clone


@pytest.mark.parametrize("hooks_path", [None, "own/hooks", "{tmp_path}/shared hooks"])
@pytest.mark.parametrize("in_worktree", [False, True])
def test_a_push_goes_through_only_if_the_check_passes(clone, tmp_path, hooks_path, in_worktree):
    if hooks_path:
        git(clone, "config", "core.hooksPath", hooks_path.format(tmp_path=tmp_path))
    folder = tmp_path / "branch" if in_worktree else clone
    if in_worktree:
        git(clone, "worktree", "add", folder)

    assert [install(folder).returncode for _ in range(2)] == [0, 0]

    (folder / "broken").touch()
    assert not push(folder)
    (folder / "broken").unlink()
    assert push(folder)
    assert (folder / "checked").read_text() == "clean\n"


def test_a_hook_that_someone_else_wrote_is_named_and_kept(clone):
    hook = clone / ".git/hooks/pre-push"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho mine\n")

    result = install(clone)

    assert result.returncode != 0
    assert ".git/hooks/pre-push already exists" in result.stderr
    assert hook.read_text() == "#!/bin/sh\necho mine\n"


def test_another_project_that_shares_the_hook_is_not_checked(clone):
    install(clone)
    shutil.rmtree(clone / "graphs")

    assert push(clone)
    assert not (clone / "checked").exists()
