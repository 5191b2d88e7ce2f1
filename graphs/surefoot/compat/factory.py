"""`create_react_agent`: from the arguments of a Python caller to a compiled loop."""

import inspect
import warnings
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, get_type_hints

from langchain.chat_models import init_chat_model
from langchain_core.messages import SystemMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer
from langgraph.warnings import LangGraphDeprecatedSinceV10
from pydantic import BaseModel

from surefoot.common.concurrency import BLOCKING, Runner
from surefoot.compat.plain import PlainAgent, add_plain_loop
from surefoot.loop import state as states
from surefoot.loop.arguments import read_fallbacks, read_model, read_policies, state_keys
from surefoot.loop.graph import Version, add_reliable_loop
from surefoot.loop.prompt import read_prompt
from surefoot.loop.spec import (
    DynamicModel,
    FixedSpec,
    Policies,
    Spec,
)
from surefoot.loop.structured import ResponseFormat
from surefoot.providers import AnyRunnable, PreparedModel, bind_tools, prepare_model
from surefoot.reliability.budget import TokenBudgetConfig
from surefoot.reliability.grounding import GroundingConfig
from surefoot.reliability.reflection import ReflectionConfig
from surefoot.reliability.retry import ErrorHandlingConfig

ModelChooser = Callable[[Any, Runtime[Any]], AnyRunnable | Awaitable[AnyRunnable]]
Hook = AnyRunnable | Callable[..., Any]
Schema = dict[str, Any] | type[Any]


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
    token_budget: TokenBudgetConfig | int | None = None,
    reflection: ReflectionConfig | bool | None = None,
    grounding: GroundingConfig | bool | None = None,
    reasoning_trace: bool = False,
    error_handling: ErrorHandlingConfig | bool | None = None,
    max_steps: int | None = None,
    max_run_tokens: int | None = None,
    fallback_models: Sequence[str | AnyRunnable] | None = None,
    **deprecated_kwargs: Any,
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Create a ReAct agent. The arguments up to `name` are those of LangGraph's prebuilt function.

    With none of the rest it behaves as that function does. With any of them it also repairs broken
    histories, never runs a malformed call, and reports `stop_reason`, `errors` and `usage`.

    Args:
        token_budget: Keep each request within this many tokens.
        reflection: Notice loops and runs of failures; guide the model, then stop it.
        grounding: Check answers against the evidence, and send unsupported ones back.
        reasoning_trace: Record thinking, actions, observations and reflections.
        error_handling: Deadlines and retries; a tool's exception becomes its result.
        max_steps: Model calls in a turn, the last of them without tools. 40 if any feature is on.
        max_run_tokens: Once a turn has used this many tokens, the next call is its last.
        fallback_models: Tried in order when `model` has failed for good.
    """
    context_schema = _context_schema(context_schema, deprecated_kwargs)
    if version not in ("v1", "v2"):
        raise ValueError(f"Invalid version {version}. Supported versions are 'v1' and 'v2'.")
    policies = read_policies(
        token_budget,
        reflection,
        grounding,
        reasoning_trace,
        error_handling,
        max_steps,
        max_run_tokens,
    )
    reliable = policies != Policies() or max_steps is not None or bool(fallback_models)

    structure = None if response_format is None else ResponseFormat.read(response_format)
    schema = _state_schema(state_schema, reliable, structured=structure is not None)
    given_hooks = {"pre_model_hook": pre_model_hook, "post_model_hook": post_model_hook}
    hooks = {node: hook for node, hook in given_hooks.items() if hook is not None}
    tool_node, provider_tools = _split_tools(tools)
    bindable: list[Any] = [*tool_node.tools_by_name.values(), *provider_tools]

    if reliable:
        loop_retries = policies.error_handling is not None
        spec = Spec(
            model=_prepare(model, bindable, loop_retries),
            fallback_models=read_fallbacks(fallback_models, bindable, loop_retries),
            tools=tool_node,
            provider_tools=provider_tools,
            policies=policies,
            prompt=read_prompt(prompt),
            name=name,
            raw_errors=not loop_retries and not fallback_models,
        )
        keys = state_keys(policies)
        states.check_own_keys(schema, keys)
        graph = StateGraph(states.extend_schema(schema, keys), context_schema)
        add_reliable_loop(
            graph,
            FixedSpec(lambda: spec),
            {**keys, **states.PRIVATE_KEYS},
            has_tools=bool(tool_node.tools_by_name),
            hooks=hooks,
            response_format=structure,
            version=version,
        )
    else:
        if isinstance(model, str | Runnable):
            model = bind_tools(
                init_chat_model(model) if isinstance(model, str) else model, bindable
            )
        plain = PlainAgent(_chooser(model), read_prompt(prompt), name, structure)
        graph = StateGraph(schema, context_schema)
        add_plain_loop(graph, plain, tool_node, hooks, version)

    return graph.compile(
        checkpointer=checkpointer,
        store=store,
        interrupt_before=interrupt_before,
        interrupt_after=interrupt_after,
        debug=debug,
        name=name,
    )


def _context_schema(given: type[Any] | None, deprecated: dict[str, Any]) -> type[Any] | None:
    if "config_schema" in deprecated:
        message = "`config_schema` is deprecated and will be removed. Use `context_schema`."
        warnings.warn(message, LangGraphDeprecatedSinceV10, stacklevel=3)
        older = deprecated.pop("config_schema")
        given = given or older
    if deprecated:
        raise TypeError(f"create_react_agent() got unexpected keyword arguments: {deprecated}")
    return given


def _state_schema(given: type[Any] | None, reliable: bool, *, structured: bool) -> type[Any]:
    if given is None:
        schema = states.ReliableState if reliable else states.AgentState
        response = {"structured_response": states.Key(dict[str, Any] | BaseModel)}
        return states.extend_schema(schema, response) if structured else schema
    required = {"messages", "remaining_steps", *(["structured_response"] if structured else [])}
    missing = required - set(get_type_hints(given))
    if reliable and missing == {"remaining_steps"}:
        return states.extend_schema(given, states.STEP_KEYS)
    if missing:
        raise ValueError(f"Missing required key(s) {missing} in state_schema")
    return given


def _split_tools(tools: Sequence[Any] | ToolNode) -> tuple[ToolNode, list[dict[str, Any]]]:
    """The tools that we run, and those that the provider runs."""
    if isinstance(tools, ToolNode):
        return tools, []
    ours = [tool for tool in tools if not isinstance(tool, dict)]
    return ToolNode(ours), [tool for tool in tools if isinstance(tool, dict)]


def _prepare(
    model: str | AnyRunnable | ModelChooser, tools: Sequence[Any], loop_retries: bool
) -> PreparedModel | DynamicModel:
    if isinstance(model, str | Runnable):
        return read_model(model, tools, loop_retries)
    choose = _chooser(model)

    async def prepared(runner: Runner, state: Any, runtime: Runtime[Any]) -> PreparedModel:
        # As in the prebuilt agent, a chooser binds the tools itself.
        return prepare_model(await choose(runner, state, runtime), loop_retries=loop_retries)

    return prepared


def _chooser(
    model: AnyRunnable | ModelChooser,
) -> Callable[[Runner, Any, Runtime[Any]], Awaitable[AnyRunnable]]:
    async def choose(runner: Runner, state: Any, runtime: Runtime[Any]) -> AnyRunnable:
        if isinstance(model, Runnable):
            return model
        if runner is BLOCKING and inspect.iscoroutinefunction(model):
            raise RuntimeError(
                "Async model callable provided but agent invoked synchronously. "
                "Use ainvoke() or astream(), or pass a sync callable."
            )
        chosen = model(state, runtime)
        return await chosen if inspect.isawaitable(chosen) else chosen

    return choose
