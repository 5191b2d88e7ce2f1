"""The file that lists a deployment's MCP servers, in the form that MCP clients share."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import Any, Literal, Self

import rapidjson
from pydantic import AliasChoices, BaseModel, Field, ValidationError, model_validator

from surefoot.common.encoding import decode
from surefoot.common.text import did_you_mean
from surefoot.environment import expand_variables

_MAX_FILE_BYTES = 1_000_000
_SERVER_NAME = re.compile(r"(?!.*__)[A-Za-z0-9]([A-Za-z0-9_-]{0,30}[A-Za-z0-9])?")
_PARSE_ERROR = re.compile(r"Parse error at offset (\d+): (.*)")

_TRANSPORT_FIELDS = ("transport", "type", "transportType")
_KEEP_FIELDS = ("keep_session", "keepSession", "stateful")
_IDLE_FIELDS = ("idle_timeout", "idleTimeout")
_LIMIT_FIELDS = ("max_processes", "maxProcesses", "max_sessions", "maxSessions")
_ALIASES = {*_TRANSPORT_FIELDS, *_KEEP_FIELDS, *_IDLE_FIELDS, *_LIMIT_FIELDS}
_UNSUPPORTED = {
    "envFile": "use env, with ${NAME}",
    **dict.fromkeys(
        ("allowedTools", "disabledTools", "excludeTools", "includeTools"),
        "name the tools in each assistant's settings",
    ),
}

Transport = Literal["stdio", "sse", "http", "streamable_http", "streamable-http", "streamableHttp"]


class ServerEntry(BaseModel, coerce_numbers_to_str=True):
    transport: Transport | None = Field(None, validation_alias=AliasChoices(*_TRANSPORT_FIELDS))
    url: str | None = Field(None, pattern=r"^https?://\S+$")
    headers: dict[str, str] = {}
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: Path = Path()
    timeout: float | None = Field(None, gt=0, le=3600)
    """A call may take this many seconds. It replaces `error_handling.tool_timeout`."""
    keep_session: bool = Field(False, validation_alias=AliasChoices(*_KEEP_FIELDS))
    idle_timeout: float = Field(
        900, gt=0, allow_inf_nan=False, validation_alias=AliasChoices(*_IDLE_FIELDS)
    )
    max_processes: int | None = Field(None, ge=1, validation_alias=AliasChoices(*_LIMIT_FIELDS))

    @property
    def session_limit(self) -> float:
        """On stdio each session is a process. Over HTTP only those that are kept pile up."""
        return self.max_processes or (8 if self.command else 100 if self.keep_session else math.inf)

    def connection(self) -> dict[str, Any]:
        """Return the connection settings in the form that `langchain-mcp-adapters` takes."""
        if self.command:
            return {
                "transport": "stdio",
                **self.model_dump(include={"command", "args", "env", "cwd"}),
            }
        transport = "sse" if self.transport == "sse" else "http"
        return {"transport": transport, "url": self.url, "headers": self.headers}

    @model_validator(mode="before")
    @classmethod
    def _has_no_typo(cls, given: Any) -> Any:
        """Other clients' fields are passed over, unless they matter or look like one of ours."""
        if not isinstance(given, dict):
            return given
        for name in given.keys() - {*cls.model_fields, *_ALIASES}:
            if given[name] and name in _UNSUPPORTED:
                raise ValueError(f"{name} is not supported: {_UNSUPPORTED[name]}")
            if hint := did_you_mean(name, [*cls.model_fields, "disabled"], cutoff=0.8):
                raise ValueError(f"unknown field {name!r}.{hint}")
        return given

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give either a url or a command")
        return self


def read_servers(file: Path) -> dict[str, ServerEntry]:
    """Read the servers that are not disabled. An error names its place, and quotes no value."""
    try:
        listed = _parse(file)
        return {
            name: _entry(name, fields, file.resolve().parent)
            for name, fields in listed.items()
            if not (isinstance(fields, dict) and _pop_disabled(fields))
        }
    except OSError as error:
        problem = error.strerror
    except (ValueError, RecursionError) as error:
        problem = str(error)
    raise ValueError(f"SUREFOOT_MCP_CONFIG: {file}: {problem}")


def _pop_disabled(fields: dict[str, Any]) -> bool:
    return fields.pop("disabled", False) is True or fields.pop("enabled", True) is False


def _parse(file: Path) -> dict[str, Any]:
    with file.open("rb") as opened:
        data = opened.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise ValueError("it is larger than 1 MB")
    document = _load_json(decode(data)[0])
    if isinstance(document, dict):
        document = document.get("mcpServers", document.get("servers", document))
    if not isinstance(document, dict):
        raise ValueError('expected {"mcpServers": {"name": {...}}}')
    return document


def _load_json(text: str) -> Any:
    """Editors allow comments and trailing commas in this file, so they are allowed here too."""
    try:
        return _Decoder(parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS)(text)
    except rapidjson.JSONDecodeError as error:
        if not (found := _PARSE_ERROR.match(str(error))):
            raise
        # The library counts bytes, and a person needs a line and a column.
        lines = text.encode()[: int(found[1])].decode(errors="ignore").split("\n")
        raise ValueError(f"line {len(lines)} column {len(lines[-1]) + 1}: {found[2]}") from None


class _Decoder(rapidjson.Decoder):
    """Refuses a repeated key, which would otherwise replace the first one in silence."""

    def start_object(self) -> list[tuple[str, Any]]:
        return []

    def end_object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        counts = Counter(key for key, _ in pairs)
        if repeated := [key for key, count in counts.items() if count > 1]:
            raise ValueError(f"{repeated[0]!r} is there twice")
        return dict(pairs)


def _entry(name: str, fields: Any, folder: Path) -> ServerEntry:
    if not _SERVER_NAME.fullmatch(name):
        raise ValueError(
            f"the name {name!r} is not usable: it takes up to 32 ASCII letters and digits, with - "
            "or a single _ between them"
        )
    try:
        entry = ServerEntry.model_validate(_expanded(fields))
    except ValidationError as invalid:
        first = invalid.errors()[0]
        place = ".".join(map(str, (name, *first["loc"])))
        raise ValueError(f"{place}: {first['msg'].removeprefix('Value error, ')}") from None
    return entry.model_copy(update={"cwd": folder / entry.cwd.expanduser()})


def _expanded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item) for item in value]
    return expand_variables(value) if isinstance(value, str) else value
