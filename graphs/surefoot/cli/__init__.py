"""The `surefoot` command."""

import typer

from surefoot.cli import reports
from surefoot.cli.demo import demo

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo)
app.add_typer(reports.app, name="reports")


@app.callback()
def main() -> None:
    """LangGraph agents that keep going, or stop and say why."""
