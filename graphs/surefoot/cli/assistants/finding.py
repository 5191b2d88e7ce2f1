"""Finding a deployment's assistants by name."""

from langgraph_sdk.client import SyncLangGraphClient
from langgraph_sdk.schema import Assistant

from surefoot.cli.deployment import is_uuid, search_results
from surefoot.cli.output import fail
from surefoot.common.text import did_you_mean
from surefoot.common.users import SERVER

_PAGE = 100


def list_assistants(client: SyncLangGraphClient) -> list[Assistant]:
    """List the assistants that this user can see, except the server's default for each graph."""
    found: list[Assistant] = []
    while True:
        page = client.assistants.search(
            limit=_PAGE, offset=len(found), sort_by="assistant_id", sort_order="asc"
        )
        found += search_results(page)
        if len(page) < _PAGE:
            return [a for a in found if (a["metadata"] or {}).get("created_by") != SERVER]


def with_name(assistants: list[Assistant], name: str) -> Assistant | None:
    named = [assistant for assistant in assistants if assistant["name"] == name]
    if len(named) > 1:
        ids = ", ".join(assistant["assistant_id"] for assistant in named)
        fail(f"the deployment has {len(named)} assistants named {name!r}: {ids}; rename the others")
    return named[0] if named else None


def find_assistant(client: SyncLangGraphClient, name_or_id: str) -> Assistant:
    if is_uuid(name_or_id):
        return client.assistants.get(name_or_id)
    assistants = list_assistants(client)
    hint = did_you_mean(name_or_id, (assistant["name"] for assistant in assistants))
    return with_name(assistants, name_or_id) or fail(
        f"the deployment has no assistant named {name_or_id!r}.{hint}"
    )
