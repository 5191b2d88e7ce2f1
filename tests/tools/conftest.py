import json

import pytest


@pytest.fixture
def register(monkeypatch, tmp_path):
    def register(**servers):
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        monkeypatch.setenv("SUREFOOT_MCP_CONFIG", str(tmp_path / "mcp.json"))

    return register
