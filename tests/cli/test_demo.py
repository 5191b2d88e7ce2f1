import os
import subprocess
import sys
from pathlib import Path


def test_the_demo_needs_no_key_and_ignores_the_user_s_own_settings(tmp_path):
    (tmp_path / ".env").write_text("DEEPSEEK_MAX_RETRIES=0\n")
    env = {**os.environ, "SUREFOOT_MODEL": "openai:other", "AGENT_RECURSION_LIMIT": "1"}
    command = [Path(sys.executable).with_name("surefoot"), "demo"]

    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=env)

    assert run.returncode == 0, run.stdout + run.stderr
    for shown in (
        "scripted",
        "503",
        "7,006,652",
        "unsupported: It is 461.",
        "stopped  loop",
        "71.8",
        "from supervisor to math",
    ):
        assert shown in run.stdout
    assert [path.name for path in tmp_path.iterdir()] == [".env"]
