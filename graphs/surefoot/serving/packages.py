"""Checks that the clients which the environment needs are installed, without importing them."""

from importlib.util import find_spec

from surefoot.environment import Environment, provider_of

CLIENT_PACKAGES = {
    **{
        provider: f"langchain-{provider.replace('_', '-')}"
        for provider in (
            *("anthropic", "azure_ai", "baseten", "cohere", "deepseek", "fireworks"),
            *("google_genai", "google_vertexai", "groq", "huggingface", "ibm", "litellm", "meta"),
            *("mistralai", "ollama", "openai", "openrouter", "perplexity", "together", "upstage"),
            "xai",
        )
    },
    "anthropic_bedrock": "langchain-aws",
    "azure_openai": "langchain-openai",
    "bedrock": "langchain-aws",
    "bedrock_converse": "langchain-aws",
    "bedrock_mantle_anthropic": "langchain-aws",
    "bedrock_mantle_openai": "langchain-aws",
    "google_anthropic_vertex": "langchain-google-vertexai",
    "langsmith": "langchain-openai",
    "nvidia": "langchain-nvidia-ai-endpoints",
}
"""The providers of `init_chat_model`. LangChain's own table is private, so a test compares them."""

EXTRAS = {
    "langchain-anthropic": "anthropic",
    "langchain-aws": "bedrock",
    "langchain-google-genai": "gemini",
    "langchain-mcp-adapters": "mcp",
    "langchain-ollama": "ollama",
}


def require_packages(environment: Environment) -> None:
    """Raise a `ValueError` that names every missing package, and says how to install it.

    A provider's key is no reason to need its client: it may be set for some other program.
    """
    models = [("SUREFOOT_MODEL", environment.default_model)]
    models += [("SUREFOOT_ALLOWED_MODELS", name) for name in environment.surefoot_allowed_models]
    if environment.surefoot_embeddings_model:
        models.append(("SUREFOOT_EMBEDDINGS_MODEL", environment.surefoot_embeddings_model))
    needed_by: dict[str, str] = {}
    for variable, model in models:
        if package := CLIENT_PACKAGES.get(provider_of(model)):
            needed_by.setdefault(package, f"{model} in {variable}")
    if environment.surefoot_mcp_config:
        needed_by["langchain-mcp-adapters"] = "SUREFOOT_MCP_CONFIG"
    missing = [package for package in needed_by if not find_spec(package.replace("-", "_"))]
    if missing:
        causes = "; ".join(f"{needed_by[package]} needs {package}" for package in missing)
        raise ValueError(
            f"A package is not installed: {causes}. Run {_install_command(missing)}. For an image "
            f'or the cloud, add {" and ".join(missing)} to "dependencies" in langgraph.json.'
        )


def _install_command(packages: list[str]) -> str:
    """An extra is preferred, because it keeps the client to the versions that Surefoot supports."""
    extras = ",".join(EXTRAS[package] for package in packages if package in EXTRAS)
    others = [package for package in packages if package not in EXTRAS]
    command = " ".join(["pip install", *([f"-e '.[{extras}]'"] if extras else []), *others])
    elsewhere = " in Surefoot's checkout, or add what is in brackets to your requirement for it"
    return f"`{command}`{elsewhere if extras else ''}"
