"""A deployment with users, and a scripted model that makes whichever call it is asked for."""

import json
import re
import time
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from langgraph_sdk import get_sync_client
from typer.testing import CliRunner

from surefoot.cli import app
from surefoot.testing import Call, DevServer, ScriptedProvider
from tests.support import last

ROOT = Path(__file__).parents[2]
GRAPHS = ("react-reliable", "report-keeper", "supervisor")
SPARE_KEY = "a-second-key-of-alice"


def key_of(user):
    return sha256(user.encode()).hexdigest()


def keys_for(*users):
    pairs = [f"{user}:{key_of(user)}" for user in users]
    return {"SUREFOOT_API_KEYS": ",".join([*pairs, f"alice:{SPARE_KEY}"])}


# One name starts another, since a store in SQL matches namespaces as text.
KEYS = keys_for("alice", "ali", "bob", "carol", "d.e@example.org", "system")


def config_in(path):
    return json.loads((ROOT / path).read_text(encoding="utf-8"))


def example(language, containing):
    """A block of the pages on deployment and users."""
    page = "".join((ROOT / f"docs/{n}.md").read_text("utf-8") for n in ("deployment", "users"))
    (block,) = (b for b in re.findall(f"```{language}\n(.*?)```", page, re.S) if containing in b)
    return block


def saying(text):
    return {"messages": [{"role": "user", "content": text}]}


def calling(tool, **arguments):
    return saying(json.dumps({"name": tool, "arguments": arguments}, ensure_ascii=False))


def obedient(request):
    role, text = last(request)["role"], last(request)["content"]
    if role == "tool":
        return "Done."
    if text.startswith("{"):
        return Call(**json.loads(text))
    return Call("save_overview", {"summary": "A steady week."}) if "Review" in text else "Hello."


def posing_as(user):
    """Each way in which the options of a run can claim that it is someone else's."""
    claims = {
        "user_id": user,
        "owner": user,
        "langgraph_auth_user": {"identity": user},
        "langgraph_auth_user_id": user,
    }
    return [
        {"context": claims},
        {"config": {"configurable": claims}},
        {"config": {"metadata": claims}, "metadata": {"owner": user, "user_id": user}},
    ]


def eventually(condition):
    """The first true value of `condition()`. The deadline only turns a hang into a failure."""
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


def reports(*arguments, **options):
    with TemporaryDirectory() as folder, chdir(folder):  # away from a developer's .env
        return CliRunner().invoke(app, ["reports", *arguments], **options)


@dataclass
class Site:
    server: object
    provider: ScriptedProvider

    @property
    def url(self):
        return self.server.url

    def client(self, user):
        return get_sync_client(url=self.url, api_key=key_of(user))

    def options(self, user, key_holder=None):
        """For `surefoot reports`."""
        return ["--url", self.url, "--user", user, "-H", f"X-Api-Key: {key_of(key_holder or user)}"]


@contextmanager
def serving(env):
    """`deploy/langgraph.json` on the dev server."""
    config = config_in("deploy/langgraph.json")
    with ScriptedProvider(otherwise=obedient) as provider:
        env = {**provider.env, "CRON_SCHEDULER_SLEEP_TIME": "1", **env}
        rest = {key: config[key] for key in ("auth", "http")}
        with DevServer(env, graphs=config["graphs"], config=rest) as server:
            yield Site(server, provider)
            assert "Blocking call" not in server.log
