"""`create_react_agent`: from the arguments of a Python caller to a compiled graph."""

import inspect
import warnings
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack, get_type_hints

from langchain_core.messages import SystemMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph import prebuilt
from langgraph.graph.state import CompiledStateGraph
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer
from langgraph.warnings import LangGraphDeprecatedSinceV10
from pydantic import BaseModel

from surefoot.common.concurrency import BLOCKING, Runner
from surefoot.common.schemas import Key, check_own_keys, extend_schema, public
from surefoot.compat.hooks import read_prompt, run_pre_model_hook
from surefoot.internals.graph import coerce_to_runnable
from surefoot.loop.graph import Version, add_loop, keys_for, nodes_for
from surefoot.loop.guard import Graph
from surefoot.loop.spec import DynamicModel, FixedSpec
from surefoot.loop.state import ReliableState
from surefoot.policies.approvals import refuse_typos, refuse_unknown_arguments
from surefoot.policies.option import Chosen
from surefoot.policies.options import ALL_OFF, SharedOptions, read_options, spec_for, takes_options
from surefoot.policies.output import sampling_of
from surefoot.policies.recall import recall_for
from surefoot.policies.receipt import aside
from surefoot.providers import AnyRunnable, PreparedModel, load_chat_model, prepare_model
from surefoot.providers.structured import JsonFormat, ResponseFormat, json_schema_of
from surefoot.reliability.actions import ACTIONS
from surefoot.reliability.citations import CITATIONS

ModelChooser = Callable[[Any, Runtime[Any]], AnyRunnable | Awaitable[AnyRunnable]]
Hook = AnyRunnable | Callable[..., Any]
Schema = dict[str, Any] | type[Any]


class _Arguments(SharedOptions, total=False):
    config_schema: type[Any] | None  # the deprecated name of `context_schema`


@takes_options(ALL_OFF, also="deprecated_kwargs")
def create_react_agent(
    model: str | AnyRunnable | ModelChooser,
    tools: Sequence[BaseTool | Callable[..., Any] | dict[str, Any]] | ToolNode,
    *,
    prompt: str | SystemMessage | Hook | None = None,
    response_format: Schema | tuple[str, Schema] | None = None,
    pre_model_hook: Hook | None = None,
    post_model_hook: Hook | None = None,
    state_schema: type[Any] | None = None,
    context_schema: type[Any] | None = None,
    checkpointer: Checkpointer | None = None,
    store: BaseStore | None = None,
    interrupt_before: list[str] | None = None,
    interrupt_after: list[str] | None = None,
    debug: bool = False,
    version: Version = "v2",
    name: str | None = None,
    **options: Unpack[_Arguments],
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Create a ReAct agent. The arguments up to `name` are those of LangGraph's prebuilt function.

    With none of the other options, it is that function. With any of them it also repairs broken
    histories, never runs a malformed call, and reports `stop_reason`, `errors` and `usage`.
    """
    given: dict[str, Any] = {**options}
    if "config_schema" in given:
        message = "`config_schema` is deprecated and will be removed. Use `context_schema`."
        warnings.warn(message, LangGraphDeprecatedSinceV10, stacklevel=2)
        older = given.pop("config_schema")
        context_schema = context_schema or older
    if version not in ("v1", "v2"):
        raise ValueError(f"Invalid version {version}. Supported versions are 'v1' and 'v2'.")
    chosen = read_options(given)
    compiling: dict[str, Any] = {
        "checkpointer": checkpointer,
        "store": store,
        "interrupt_before": interrupt_before,
        "interrupt_after": interrupt_after,
        "debug": debug,
        "name": name,
    }

    if chosen == read_options(ALL_OFF):
        # Unwrapped, it gives no warning of its deprecation, which is no concern of our callers.
        plain: CompiledStateGraph[Any, Any, Any, Any] = inspect.unwrap(prebuilt.create_react_agent)(
            model,
            tools,
            prompt=prompt,
            response_format=response_format,
            pre_model_hook=pre_model_hook,
            post_model_hook=post_model_hook,
            state_schema=state_schema,
            context_schema=context_schema,
            version=version if post_model_hook is None else "v2",  # its v1 raises with this hook
            **compiling,
        )
        return plain

    schema = _state_schema(state_schema, structured=response_format is not None)
    tool_node, provider_tools = _split_tools(tools)
    refuse_typos(chosen["approve_tools"], tool_node.tools_by_name)
    refuse_unknown_arguments(chosen["approve_tools"], tool_node.tools_by_name.values())
    recall = recall_for(chosen, [*tool_node.tools_by_name.values(), *provider_tools])
    spec = spec_for(
        chosen,
        _read_model(model, chosen, recall),
        tool_node,
        provider_tools=provider_tools,
        prompt=read_prompt(prompt),
        name=name,
        raw_errors=not chosen["error_handling"] and not chosen["fallback_models"],
    )
    if ACTIONS in get_type_hints(schema):
        spec = replace(spec, policies=list(map(aside, spec.policies)))
    policies = list(map(type, spec.policies))
    keys, nodes = keys_for(policies), nodes_for(policies, has_tools=bool(spec.tools.tools_by_name))
    if CITATIONS in get_type_hints(schema):
        del keys[CITATIONS]
    if pre_model_hook is not None:
        hook = coerce_to_runnable(pre_model_hook, name="hook", trace=False)
        nodes["pre_model_hook"] = partial(run_pre_model_hook, hook=hook)
    check_own_keys(schema, public(keys))
    graph = Graph(extend_schema(schema, public(keys)), context_schema)
    add_loop(
        graph,
        FixedSpec(lambda: spec),
        nodes,
        keys,
        response_format=_read_response_format(response_format),
        post_model_hook=post_model_hook,
        version=version,
    )
    return graph.compile(**compiling)


def _state_schema(given: type[Any] | None, *, structured: bool) -> type[Any]:
    if given is None:
        response = {"structured_response": Key(dict[str, Any] | BaseModel)}
        return extend_schema(ReliableState, response) if structured else ReliableState
    required = {"messages", "remaining_steps", *(["structured_response"] if structured else [])}
    missing = required - set(get_type_hints(given))
    if missing == {"remaining_steps"}:
        return extend_schema(given, {"remaining_steps": Key(RemainingSteps)})
    if missing:
        raise ValueError(f"Missing required key(s) {missing} in state_schema")
    return given


def _split_tools(tools: Sequence[Any] | ToolNode) -> tuple[ToolNode, list[dict[str, Any]]]:
    """The tools that we run, and those that the provider runs."""
    if isinstance(tools, ToolNode):
        return tools, []
    ours = [tool for tool in tools if not isinstance(tool, dict)]
    return ToolNode(ours), [tool for tool in tools if isinstance(tool, dict)]


def _read_response_format(given: Any) -> ResponseFormat | None:
    prompt, schema = (
        (SystemMessage(given[0]), given[1]) if isinstance(given, tuple) else (None, given)
    )
    if not isinstance(schema, dict):
        return None if schema is None else ResponseFormat(schema, prompt)
    try:
        return JsonFormat(json_schema_of(schema), prompt)
    except ValueError as error:
        raise ValueError(f"response_format: {error}") from None


def _read_model(
    model: str | AnyRunnable | ModelChooser, options: Chosen, recall: BaseTool | None
) -> AnyRunnable | DynamicModel:
    if isinstance(model, str | Runnable):
        return load_chat_model(model) if isinstance(model, str) else model

    async def choose(runner: Runner, state: Any, runtime: Runtime[Any]) -> PreparedModel:
        if runner is BLOCKING and inspect.iscoroutinefunction(model):
            raise RuntimeError(
                "Async model callable provided but agent invoked synchronously. "
                "Use ainvoke() or astream(), or pass a sync callable."
            )
        chosen = model(state, runtime)
        # As in the prebuilt agent, a function that chooses the model also binds the tools.
        loaded = await chosen if inspect.isawaitable(chosen) else chosen
        return prepare_model(
            loaded,
            loop_retries=options["error_handling"] is not None,
            sampling=sampling_of(options),
            own_tool=recall,
        )

    return choose
