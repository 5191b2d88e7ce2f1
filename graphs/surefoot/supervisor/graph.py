"""The graph that `langgraph.json` serves as `supervisor`."""

from typing import Any

from langgraph.graph.state import CompiledStateGraph

from surefoot.loop.spec import Spec
from surefoot.policies.role import Role
from surefoot.report_keeper.role import keeper_postscript
from surefoot.serving.extension import NO_EXTENSION, Extension
from surefoot.serving.graph import full_loop
from surefoot.serving.served import Deployment, FromSettings
from surefoot.supervisor.embedder import configured_embedder
from surefoot.supervisor.handoff import TEAM_KEYS
from surefoot.supervisor.roster import SUPERVISOR
from surefoot.supervisor.settings import MemberSettings, Settings
from surefoot.supervisor.team import Team
from surefoot.supervisor.toolkits import role_with


def _team(settings: Settings, deployment: Deployment) -> Team:
    def equip(member: MemberSettings, place: Role) -> Spec:
        own = role_with(
            member.tools, member.timezone, member.language, member.metrics, member.day_starts_at
        )
        if member.name == SUPERVISOR:
            own = Role(deployment.extension.tools).joined(own)
        return deployment.spec(member, own.joined(place), member.name)

    return Team(
        settings.roster(equip),
        max_handoffs=settings.max_handoffs,
        dev=deployment.environment.env == "dev",
        supervisor=SUPERVISOR,
        extension=deployment.extension,
        embedder=configured_embedder(deployment.environment),
        intent_threshold=settings.intent_threshold,
        postscripts=[keeper_postscript(settings.report_language)],
    )


def build(
    name: str, settings: type[Settings], extension: Extension = NO_EXTENSION
) -> CompiledStateGraph[Any, Any, Any, Any]:
    source = FromSettings(settings, _team, extension)
    loop = full_loop(source, context_schema=settings, own_keys=TEAM_KEYS, extension=extension)
    return loop.compile(name=name, transformers=extension.transformers)


graph = build(SUPERVISOR, Settings)
