"""`surefoot demo`: the real server and a scripted model that misbehaves."""

import json
from contextlib import ExitStack
from typing import Any

import typer
from langgraph_sdk import get_sync_client
from langgraph_sdk.client import SyncLangGraphClient
from rich.console import Console

from surefoot.cli.describing import describe_event
from surefoot.cli.scenes import SCENES, Scene
from surefoot.common.text import shorten
from surefoot.loop.events import messages_in
from surefoot.testing import DevServer, ScriptedProvider, ScriptedSearch


def demo() -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print("The model and the search in this demo are scripted, not real.", style="bold")
    console.print(
        "The server, the graphs and the other tools are real. Starting `langgraph dev`..."
    )
    with ExitStack() as stack:
        provider = stack.enter_context(ScriptedProvider())
        search = stack.enter_context(ScriptedSearch(otherwise=[]))
        try:
            server = stack.enter_context(DevServer({**provider.env, **search.env}))
        except RuntimeError as error:
            typer.echo(error, err=True)
            raise typer.Exit(1) from None
        client = stack.enter_context(get_sync_client(url=server.url, api_key=None))
        settings: dict[str, Any] = {"error_handling": {"initial_delay": 0.1}, "language": "en"}
        for number, scene in enumerate(SCENES, 1):
            console.print(f"\n{number}. {scene.graph}: {scene.title}", style="bold")
            assistant = client.assistants.create(scene.graph, context=settings)
            provider.add(*scene.script)
            _play(scene, client, assistant["assistant_id"], console)
    console.print("\nFor a real model, choose one in .env (see .env.example) and run `make dev`.")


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
            show(part.data["type"], describe_event(part.data), "yellow")
        elif part.event == "updates":
            for result in (m for m in messages_in(part.data) if m["type"] == "tool"):
                show("tool", f"{result['name']}: {result['content']}", "dim")
        elif part.event == "error":
            show("error", json.dumps(part.data), "red")
    if state.get("stop_reason") != scene.stop_reason:
        raise typer.Exit(1)
    answer = state["messages"][-1]
    for number, line in enumerate(filter(None, answer["content"].splitlines())):
        show("" if number else answer["name"] or "answer", line, "green")
    show("stopped", f"{state['stop_reason']}, after {state['usage']['model_calls']} model calls")
