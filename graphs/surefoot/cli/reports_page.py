"""The work of `surefoot reports page`."""

import json
import os
import sys
from datetime import datetime
from pathlib import Path

from surefoot.cli.options import is_remote
from surefoot.cli.output import fail, say, say_each
from surefoot.cli.reports_transfer import opened
from surefoot.report_keeper.page.content import page_content
from surefoot.report_keeper.page.document import page_document
from surefoot.report_keeper.rendering.words import Language
from surefoot.tools.clock import find_zone

_USUAL_FILE = Path("overview.html")


def read_content(
    root: Path | None, url: str | None, user: str | None, headers: list[str], timezone: str | None
) -> str:
    now = datetime.now(find_zone(timezone)) if timezone else datetime.now().astimezone()
    is_served = is_remote(url, headers) and not root
    if is_served and (content := _served_content(url or "", user, headers, now)):
        return content
    with opened(root, url, user, headers, "zh") as journal:
        return page_content(journal, now, user)


def write_page(content: str, language: Language | None, output: Path | None) -> None:
    """Write to `output`. Without one, write to stdout, unless that is a terminal."""
    verticals = json.loads(content)["verticals"]
    say_each("warning", [problem for vertical in verticals for problem in vertical["problems"]])
    if not verticals:
        say("warning", "there are no records here; check --user")
    document = page_document(content, language)
    if output == Path("-") or not (output or sys.stdout.isatty()):
        sys.stdout.buffer.write(document)
        return
    output = output or _USUAL_FILE
    try:
        # It holds every record, so a new file is for its owner alone.
        with open(output, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(document)
    except OSError as error:
        fail(f"{output}: {error.strerror}")
    say("wrote", output.absolute().as_uri())


def _served_content(url: str, user: str | None, headers: list[str], now: datetime) -> str | None:
    """Ask the deployment's route, which knows the key's user and reads either store.

    It is `None` if there is no such route, or if the records are not those of `user`.
    """
    from surefoot.cli.deployment import connected  # it imports LangGraph

    with connected(url, headers) as client:
        response = client.http.client.get(
            "/reports",
            params={"now": now.replace(tzinfo=None).isoformat(timespec="minutes")},
            headers={"Accept": "application/json"},
        )
        if response.status_code == 404:
            return None
        content = response.raise_for_status().json()
    if not isinstance(content, dict) or "verticals" not in content:
        fail("--url does not answer as a deployment of Surefoot does")
    return response.text if user in (None, content["user"]) else None
