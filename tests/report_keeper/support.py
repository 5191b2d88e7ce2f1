"""Calling the keeper's tools as the loop does, against a real folder or a real store."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from langchain_core.messages import HumanMessage
from langgraph.prebuilt import ToolRuntime

from surefoot.report_keeper.records.metrics import MetricSettings
from surefoot.report_keeper.role import keeper_role
from surefoot.report_keeper.settings import DAY_STARTS_AT

FITNESS = "运动健身"


def days_ago(count):
    return str((datetime.now(UTC) - timedelta(count, hours=DAY_STARTS_AT)).date())


@cache
def plain_role(language):
    """Tests share a role, as a server's runs do, because its tools' schemas are slow to build."""
    return keeper_role(timezone="UTC", language=language)


class Keeper:
    def __init__(self, root=None, store=None):
        self.root, self.store = root, store
        self.configure()

    def configure(self, language="zh", **metrics):
        settings = {name: MetricSettings(**given) for name, given in metrics.items()}
        if settings:
            self.role = keeper_role(timezone="UTC", language=language, metrics=settings)
        else:
            self.role = plain_role(language)

    def call(self, name, messages, **arguments):
        """Return the tool's JSON, or the text of its error. Its result joins `messages`."""
        tool = next(tool for tool in self.role.tools if tool.name == name)
        runtime = ToolRuntime({"messages": list(messages)}, None, {}, print, "call", self.store)
        call = {"type": "tool_call", "id": "call", "name": name}
        result = tool.invoke({**call, "args": {**arguments, "runtime": runtime}})
        messages.append(result)
        return result.text if result.status == "error" else json.loads(result.text)

    def save(self, date, metrics, vertical=FITNESS, **prose):
        """Save what the person said, and confirm it if it is held back."""
        messages = [HumanMessage(" ; ".join(map(str, metrics.values())))]
        arguments = {"vertical": vertical, "date": date, "metrics": metrics, **prose}
        result = self.call("save_daily_report", messages, **arguments)
        if isinstance(result, dict) and not result["saved"]:
            result = self.call("save_daily_report", messages, **arguments)
        return result

    def remove(self, date, metric=None):
        return self.call("remove_record", [], vertical=FITNESS, date=date, metric=metric)

    def read(self, **arguments):
        return self.call("read_reports", [], **arguments)

    def values(self):
        return {report["date"]: report["metrics"] for report in self.read()["reports"]}

    def statistics(self, metric, **arguments):
        return self.read(metric=metric, **arguments)["statistics"][0]

    def documents(self):
        if self.store:
            items = self.store.search(("shared", "reports", "documents"), limit=10_000)
            return {item.key: item.value["text"] for item in items}
        paths = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        visible = (path for path in paths if not any(p.startswith(".") for p in path.parts))
        return {path.as_posix(): (self.root / path).read_bytes().decode() for path in visible}

    def report(self, date):
        return self.documents()[f"{FITNESS}/{date}-日报.md"]

    def write(self, content, name="2026-10-14-日报.md"):
        """Write a file, as if from the person's editor."""
        path = self.root / FITNESS / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path


def start_writer(place, prefix, count):
    command = [sys.executable, Path(__file__).with_name("writer.py"), place, prefix, str(count)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def race(place):
    """Two processes make 25 saves each to one day, all at once. Returns what they saved."""
    with start_writer(place, "a", 25) as first, start_writer(place, "b", 25) as second:
        assert first.stdout.readline() == second.stdout.readline() == "ready\n"
        first.stdin.close()
        second.stdin.close()
    assert (first.returncode, second.returncode) == (0, 0)
    return {f"{prefix}{n}": n for prefix in "ab" for n in range(25)}
