"""The graph that `langgraph.json` serves as `supervisor`."""

from surefoot.loop.spec import Spec
from surefoot.policies.role import Role
from surefoot.report_keeper.role import keeper_postscript
from surefoot.serving.graph import full_loop
from surefoot.serving.served import Deployment, FromSettings
from surefoot.supervisor.handoff import TEAM_KEYS
from surefoot.supervisor.roster import SUPERVISOR
from surefoot.supervisor.settings import MemberSettings, Settings
from surefoot.supervisor.team import Team
from surefoot.supervisor.toolkits import role_with


def _team(settings: Settings, deployment: Deployment) -> Team:
    def equip(member: MemberSettings, place: Role) -> Spec:
        own = role_with(member.tools, member.timezone, member.language, member.metrics)
        return deployment.spec(member, own.joined(place), member.name)

    return Team(
        settings.roster(equip),
        max_handoffs=settings.max_handoffs,
        dev=deployment.environment.env == "dev",
        supervisor=SUPERVISOR,
        postscripts=[keeper_postscript(settings.report_language)],
    )


graph = full_loop(
    FromSettings(Settings, _team), context_schema=Settings, own_keys=TEAM_KEYS
).compile(name=SUPERVISOR)
