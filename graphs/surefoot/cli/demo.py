"""`surefoot demo`: the real server and a scripted model that misbehaves."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import typer
from langgraph_sdk import get_sync_client
from langgraph_sdk.client import SyncLangGraphClient
from rich.console import Console

from surefoot.testing import Call, DevServer, HttpError, Reply, ScriptedProvider, ScriptedSearch
from surefoot.testing.provider import Step
from surefoot.text import shorten


@dataclass(frozen=True)
class Scene:
    title: str
    question: str
    script: Sequence[Step]
    stop_reason: str = "completed"


_SEARCH = Call("web_search", {"query": "ferry timetable 1931"})
_SCENES = (
    Scene(
        "The provider fails twice, then sends broken arguments",
        "What is 1234 * 5678?",
        [
            HttpError(503, "Server overloaded"),
            Reply("Let me work that out for you.", cut="reset"),
            Call("calculator", '{"expression": "1234 * 56'),
            Call("calculator", {"expression": "1234 * 5678"}),
            "1234 * 5678 is 7,006,652.",
        ],
    ),
    Scene(
        "The model invents a figure",
        "What is 17.5% of 2,480?",
        [Call("calculator", {"expression": "2480 * 17.5%"}), "It is 461.", "It is 434."],
    ),
    Scene(
        "The model loops, and ignores guidance",
        "When did the first ferry leave in 1931?",
        [*[_SEARCH] * 5, "I could not find that timetable."],
        stop_reason="loop",
    ),
)


def demo() -> None:
    """Watch an agent survive a few faults. Needs no key: the model is scripted."""
    console = Console(markup=False, highlight=False, emoji=False)
    console.print("The model and the search in this demo are scripted, not real.", style="bold")
    console.print("The server, the graph and the calculator are real. Starting `langgraph dev`...")
    with ExitStack() as stack:
        provider = stack.enter_context(ScriptedProvider())
        search = stack.enter_context(ScriptedSearch(otherwise=[]))
        try:
            server = stack.enter_context(DevServer({**provider.env, **search.env}))
        except RuntimeError as error:
            typer.echo(error, err=True)
            raise typer.Exit(1) from None
        client = stack.enter_context(get_sync_client(url=server.url, api_key=None))
        settings = {"error_handling": {"initial_delay": 0.1}}
        assistant = client.assistants.create("react-reliable", context=settings)
        for number, scene in enumerate(_SCENES, 1):
            console.print(f"\n{number}. {scene.title}", style="bold")
            provider.add(*scene.script)
            _play(scene, client, assistant["assistant_id"], console)
    console.print("\nFor a real model, put DEEPSEEK_API_KEY in .env and run `make dev`.")


def _play(scene: Scene, client: SyncLangGraphClient, assistant_id: str, console: Console) -> None:
    def show(label: str, text: str, style: str = "") -> None:
        console.print(
            f"   {label:<9}{shorten(' '.join(text.split()), 86)}", style=style, soft_wrap=True
        )

    show("user", scene.question)
    state: dict[str, Any] = {}
    question: dict[str, Any] = {"messages": [{"role": "user", "content": scene.question}]}
    for part in client.runs.stream(
        None, assistant_id, input=question, stream_mode=["updates", "values", "custom"]
    ):
        if part.event == "values":
            state = part.data
        elif part.event == "custom":
            show(part.data["type"], _describe(part.data), "yellow")
        elif part.event == "updates":
            for result in (part.data.get("tools") or {}).get("messages", ()):
                show("tool", f"{result['name']}: {result['content']}", "dim")
        elif part.event == "error":
            show("error", json.dumps(part.data), "red")
    if state.get("stop_reason") != scene.stop_reason:
        raise typer.Exit(1)
    show("answer", state["messages"][-1]["content"], "green")
    show("stopped", f"{state['stop_reason']}, after {state['usage']['model_calls']} model calls")


def _describe(event: dict[str, Any]) -> str:
    if event["type"] == "retry":
        return f"in {event['delay']:.1f} s, after {event['message']}"
    if event["type"] == "retract":
        return f"unsupported: {' '.join(event['claims'])}" if event["claims"] else "half a reply"
    return f"({event['action']}) {event['guidance']}"
