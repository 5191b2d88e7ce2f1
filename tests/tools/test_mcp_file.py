import pytest

from surefoot.tools.mcp_file import read_servers

CLEAN = (
    '{"mcpServers": {"docs": {"url": "http://127.0.0.1:1/mcp", "headers": {"A": "/* 文, ] */"}}}}'
)


@pytest.fixture
def read(tmp_path):
    def read(content):
        file = tmp_path / "mcp.json"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return {name: entry.connection() for name, entry in read_servers(file).items()}

    return read


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("mcpServers", "servers").replace('"url"', '"transportType": "http", "url"'),
        CLEAN.removeprefix('{"mcpServers": ')[:-1],
        "// ours\r\n" + CLEAN.replace("}}}}", '}, /* it\'s "last" */ },\r\n}}'),
        CLEAN.replace('"url"', '"type": "http", "autoApprove": [], "disabled": false, "url"'),
        CLEAN.replace('"docs": {', '"b": {"enabled": false}, "docs": {"enabled": true, '),
        CLEAN.replace('"docs"', '"old one": {"disabled": true, "url": "${UNSET}"}, "docs"'),
    ],
)
def test_a_file_as_editors_and_other_clients_save_it_reads_like_a_clean_one(read, saved):
    assert read(saved) == read(CLEAN) != {}


def test_a_command_runs_in_the_file_s_folder_with_variables_filled_in(read, monkeypatch, tmp_path):
    monkeypatch.setenv("TOKEN", "t0")
    entry = (
        '{"a": {"command": "run", "args": ["${env:TOKEN}", 80], "env": {"B": "${NO:-x}$TOKEN"}}}'
    )

    assert read(entry)["a"] == {
        "transport": "stdio",
        "command": "run",
        "args": ["t0", "80"],
        "env": {"B": "x$TOKEN"},
        "cwd": tmp_path.resolve(),
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "line 1 column 1"),
        ('// note\n{"a": {"url": hunter2}}', "line 2 column 15"),
        ('/* 文档 */\r\n{"文": hunter2}', "line 2 column 7"),
        (r'{"a": {"command": "C:\Users\me"}}', "line 1 column 22: Invalid escape"),
        pytest.param("[" * 100_000, "recursion", id="deep"),
        ("[]", "expected"),
        ('{"a": {}}', "a: give either a url or a command"),
        ('{"a": {"url": "hunter2"}}', "a.url"),
        ('{"a": {"command": "x", "args": "hunter2"}}', "a.args"),
        ('{"a": {"command": "x", "header": {}}}', "Did you mean 'headers'"),
        ('{"a": {"command": "${UNSET}"}}', "UNSET, which is not set"),
        ('{"a": {"command": "x"}, "a": {"command": "y"}}', "'a' is there twice"),
        ('{"a": {"command": "x", "excludeTools": ["b"]}}', "excludeTools is not supported"),
        ('{"a": {"command": "x", "timeout": 30000}}', "a.timeout"),
        ('{"a": {"command": "x", "max_processes": 0}}', "a.max_processes"),
        ('{"a": {"command": "x", "idle_timeout": -1}}', "a.idle_timeout"),
        ('{"a": {"command": "x", "keep_sessions": true}}', "Did you mean 'keep_session'"),
        ('{"my docs": {"command": "x"}}', "'my docs' is not usable"),
        (b'{"a": "\x81"}', "UTF-8"),
        pytest.param(" " * 1_000_001, "larger than 1 MB", id="huge"),
    ],
)
def test_a_bad_file_is_named_with_its_cause_and_no_value(read, content, cause):
    with pytest.raises(ValueError, match=f"SUREFOOT_MCP_CONFIG: .*mcp.json: .*{cause}") as raised:
        read(content)
    assert "hunter2" not in str(raised.value)


def test_the_fields_for_sessions_may_be_in_camel_case(tmp_path):
    file = tmp_path / "mcp.json"
    file.write_text(
        '{"a": {"command": "x", "keepSession": true, "maxProcesses": "${N:-2}", "idleTimeout": 5}}'
    )

    entry = read_servers(file)["a"]

    assert (entry.keep_session, entry.session_limit, entry.idle_timeout) == (True, 2, 5)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"none\.json: No such file"):
        read_servers(tmp_path / "none.json")
