"""The checks that need no model."""

import os
from collections.abc import AsyncIterator
from pathlib import Path

from surefoot.cli.doctor.finding import Finding
from surefoot.cli.output import error_text
from surefoot.cli.running import prepare
from surefoot.common.users import SERVER
from surefoot.environment import Environment, configured_providers, provider_of, read_environment
from surefoot.serving.packages import require_packages


async def check_environment() -> AsyncIterator[Finding]:
    try:
        encoding = prepare()
        environment = read_environment()
        require_packages(environment)
    except ValueError as error:
        yield Finding(str(error), "graph_failed")
        return
    if encoding is None:
        yield Finding("there is no .env here, so only the shell's variables count")
    elif encoding.codec == "utf-8":
        yield Finding("read .env")
    else:
        text = f".env is in {encoding.codec}, which `langgraph dev` cannot read; save it as UTF-8"
        yield Finding(text, warning=True)

    # These are imported after `.env` is loaded, because libraries read variables on import.
    from surefoot.providers import load_chat_model
    from surefoot.supervisor.outside.registry import check_graph
    from surefoot.tools.registry import check_registry

    try:
        load_chat_model()
        yield Finding(f"the default model is {environment.default_model}")
    except Exception as error:
        yield Finding(error_text(error) + _other_providers(environment), "model_api_failed")
    if environment.tavily_api_key is None:
        yield Finding("TAVILY_API_KEY is not set, so web_search is unavailable", warning=True)
    if any(user == SERVER for user, _ in environment.surefoot_api_keys):
        yield Finding(f"SUREFOOT_API_KEYS: the server refuses a user named {SERVER}", warning=True)
    if environment.data_root:
        yield _check_folder(environment.data_root)
    for name, _ in environment.surefoot_agents:
        if problem := await check_graph(name):
            yield Finding(f"agent {name}: {problem}", "tool_execution_failed")
        else:
            yield Finding(f"agent {name} is ready")
    try:
        for source, problem in await check_registry():
            yield (
                Finding(f"{source}: {problem}", "tool_execution_failed")
                if problem
                else Finding(source)
            )
    except ValueError as error:
        yield Finding(str(error), "graph_failed")  # no graph loads with such a registry


def _other_providers(environment: Environment) -> str:
    """Someone who has set another provider's key has probably not yet chosen its model."""
    if environment.surefoot_model:
        return ""
    others = sorted(configured_providers() - {provider_of(environment.default_model)})
    models = " or ".join(f"{provider}:MODEL" for provider in others or ["PROVIDER"])
    return f" To use another provider, set SUREFOOT_MODEL to {models}."


def _check_folder(root: Path) -> Finding:
    """Check the folder by its permissions, so that nothing is written among the user's records."""
    root = root.absolute()
    nearest = next(path for path in (root, *root.parents) if os.access(path, os.F_OK))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return Finding(f"reports go to {root}")
    return Finding(f"DATA_ROOT: {nearest} is not a writable folder", "tool_execution_failed")
