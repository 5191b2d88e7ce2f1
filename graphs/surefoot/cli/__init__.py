"""The `surefoot` command."""

import typer

from surefoot.cli import approvals, commands, reports

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (commands.chat, commands.trace, commands.audit, commands.doctor, commands.demo):
    app.command()(command)
app.command()(commands.stats)
app.add_typer(approvals.app, name="approvals")
app.add_typer(commands.assistants, name="assistants")
app.add_typer(reports.app, name="reports")


@app.callback()
def main() -> None:
    """LangGraph agents that keep going, or stop and say why."""
