"""The assistant settings of `supervisor`."""

import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from surefoot.loop.spec import Spec
from surefoot.policies.approval_rules import Entry, tools_under
from surefoot.policies.role import Role
from surefoot.reliability.config import StrictConfig
from surefoot.report_keeper.rendering.words import Language
from surefoot.report_keeper.settings import RecordSettings
from surefoot.serving.schema import is_default
from surefoot.serving.settings import AgentSettings, studio, system_prompt_field
from surefoot.supervisor.outside.member import DEFAULT_TIMEOUT, MAX_TIMEOUT, OutsideMember
from surefoot.supervisor.outside.registry import graph_names, known_graph, named_graph
from surefoot.supervisor.prompt import SYSTEM_PROMPT
from surefoot.supervisor.roster import MAX_MEMBERS, NAME_PATTERN, SUPERVISOR, Intent, Member, Roster
from surefoot.supervisor.team import DEFAULT_MAX_HANDOFFS
from surefoot.supervisor.toolkits import keeps_reports, member_tool_names
from surefoot.tools.names import TRANSFER, known_tool
from surefoot.tools.registry import OneOf

_INTROSPECTION = (
    "Offer the tools that show the user an agent's tools, members and intents, and that name the "
    "active agent and its supervisor."
)
_OF_OUTSIDE_MEMBERS = ("name", "description", "intents", "graph", "timeout")


def _offer_graphs(schema: dict[str, Any]) -> None:
    if names := graph_names():
        schema["anyOf"][0]["enum"] = names


class MemberSettings(AgentSettings, RecordSettings, StrictConfig):
    """A member. It inherits from its supervisor the settings that it omits, but for the prompt."""

    name: str = Field(
        description="A letter, then up to 51 ASCII letters, digits, _ or -. It is unique in the "
        "team, whatever the case. Users mention it as @name.",
        json_schema_extra={"pattern": f"^{NAME_PATTERN}$"},
    )
    description: str = Field(
        min_length=1, max_length=1000, description="What it is for. Its supervisor routes by this."
    )
    tools: list[Annotated[str, OneOf(member_tool_names)]] = Field(
        default=[],
        max_length=128,
        description="Its tools, the deployment's too. The name reports stands for all the report "
        "keeper's, and any of those brings the keeper's rules along.",
    )
    agents: list["MemberSettings"] = Field(
        default=[], max_length=MAX_MEMBERS, description="Its own members."
    )
    intents: list[Intent] = Field(
        default=[], max_length=100, description="Messages that reach it with no model call."
    )
    introspection_tools: bool | None = Field(
        default=None, description=f"{_INTROSPECTION} Unset, it is as for its supervisor."
    )
    graph: Annotated[str, AfterValidator(known_graph)] | None = Field(
        default=None,
        description="A name from SUREFOOT_AGENTS. The member is then that graph or remote "
        "assistant, and takes only a name, a description, intents and a timeout.",
        json_schema_extra=_offer_graphs,
    )
    timeout: float | None = Field(
        default=None,
        gt=0,
        le=MAX_TIMEOUT,
        description="Seconds for a member with a graph to answer or pause. Unset, it is the "
        f"tool_timeout that its supervisor has set, or else {DEFAULT_TIMEOUT}.",
    )

    @classmethod
    def tools_to_approve(cls) -> list[str]:
        return member_tool_names()

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_a_whole_form_are_inherited(cls, given: Any) -> Any:
        """A form sends every setting, so one that is at its default there was not chosen."""
        always_sent = {name for name in _INHERITED if cls.model_fields[name].default is not None}
        if not (isinstance(given, dict) and always_sent <= given.keys()):
            return given
        definitions = cls.model_json_schema()["$defs"]
        fields = definitions[cls.__name__]["properties"]
        return {
            name: value
            for name, value in given.items()
            if name not in _INHERITED or not is_default(value, fields[name], definitions)
        }

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.graph is None:
            if self.timeout:
                raise ValueError(
                    f"{self.name!r} has a timeout, which only a member with a graph takes"
                )
            return self
        fields = type(self).model_fields
        given = sorted(self.model_fields_set.difference(_OF_OUTSIDE_MEMBERS))
        if others := [name for name in given if getattr(self, name) != fields[name].default]:
            raise ValueError(
                f"{self.name!r} is the graph {self.graph!r}, which runs as it was built, so it "
                f"cannot take {', '.join(others)}. It takes {', '.join(_OF_OUTSIDE_MEMBERS)}."
            )
        return self


_DEFAULT_TEAM = [
    {
        "name": "researcher",
        "description": "Searches the web for facts and news, and cites its sources.",
        "tools": ["web_search", "read_page"],
    },
    {
        "name": "math",
        "description": "Does exact arithmetic and solves problems with numbers.",
        "tools": ["calculator"],
    },
    {
        "name": "reports",
        "description": "Records the user's daily health and work figures, and reports trends.",
        "tools": ["reports"],
    },
]

Equip = Callable[["MemberSettings", Role], Spec]


class Settings(AgentSettings, RecordSettings):
    """Settings of an assistant, or of one run."""

    system_prompt: str = system_prompt_field(SYSTEM_PROMPT)
    agents: list[MemberSettings] = Field(
        default=_DEFAULT_TEAM,
        validate_default=True,
        max_length=MAX_MEMBERS,
        description=f"The team: up to {MAX_MEMBERS} members in all, on up to three levels.",
        json_schema_extra=studio("agent", "tools"),
    )
    max_handoffs: int = Field(
        default=DEFAULT_MAX_HANDOFFS,
        ge=0,
        le=100,
        description="Handoffs in a turn, requests for help included.",
        json_schema_extra=studio("tools"),
    )
    intent_threshold: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="If the deployment has an embeddings model, the least cosine similarity at "
        "which a message matches an intent. Unset, it is calibrated for the model. With 1, intents "
        "do not match by meaning.",
        json_schema_extra=studio("agent"),
    )
    introspection_tools: bool = Field(
        default=True, description=_INTROSPECTION, json_schema_extra=studio("agent", "tools")
    )

    @classmethod
    def tools_to_approve(cls) -> list[str]:
        return member_tool_names()

    def roster(self, equip: Equip) -> Roster:
        """`equip` builds a member's spec from its settings."""

        def member(settings: MemberSettings) -> Member:
            if settings.graph:
                return OutsideMember(
                    settings.name,
                    settings.description,
                    intents=settings.intents,
                    load=partial(named_graph, settings.graph),
                    timeout=settings.timeout,
                ).under(settings.given().get("error_handling"))
            members = [member(child) for child in settings.agents]
            return Member(
                settings.name,
                settings.description,
                partial(equip, settings),
                members,
                settings.intents,
                settings.timezone,
                settings.introspection_tools,
            )

        return Roster(member(self._root()))

    @property
    def report_language(self) -> Language:
        """That of the first member who keeps reports."""
        keepers = (member for member in self._everyone() if keeps_reports(member.tools))
        return next(keepers, self).language

    def _everyone(self) -> list[MemberSettings]:
        members = [self._root()]
        for member in members:
            members += member.agents
        return members

    def _root(self) -> MemberSettings:
        """The supervisor as a member, with all that its members inherit filled in."""
        fields = MemberSettings.model_fields
        own = {  # a deployment's own class may have changed a default
            name: getattr(self, name)
            for name in (*_INHERITED, "system_prompt", "agents", "introspection_tools")
            if name in self.model_fields_set or getattr(self, name) != fields[name].default
        }
        return _passed_on(
            MemberSettings.model_construct(name=SUPERVISOR, description="Leads.", **own)
        )

    @model_validator(mode="after")
    def _forms_a_team(self) -> Self:
        try:
            for name in (member.name for member in self._everyone()):
                if not re.fullmatch(NAME_PATTERN, name):
                    raise ValueError(
                        f"the name {name!r} is not usable: it takes a letter, then up to 51 ASCII "
                        "letters, digits, _ or -"
                    )
            roster = self.roster(_unequipped)
        except ValueError as error:
            raise ValueError(f"agents: {error}") from None
        handoffs = [TRANSFER + member.name for member in roster if member is not roster.root]
        for name in tools_under(e for member in self._everyone() for e in _guarded(member)):
            if name.startswith(TRANSFER) and "*" not in name:
                known_tool(name, handoffs)
        return self


_INHERITED = {*AgentSettings.model_fields, *RecordSettings.model_fields} - {"system_prompt"}


def _guarded(member: MemberSettings) -> list[Entry]:
    entries: list[Entry] = member.given().get("approve_tools", [])
    return entries


def _passed_on(parent: MemberSettings) -> MemberSettings:
    inherited = {name: value for name, value in parent.given().items() if name in _INHERITED}

    def heir(member: MemberSettings) -> MemberSettings:
        guarded = {"approve_tools": [*_guarded(parent), *_guarded(member)]}
        return _passed_on(member.model_copy(update={**inherited, **member.given(), **guarded}))

    return parent.model_copy(update={"agents": list(map(heir, parent.agents))})


def _unequipped(*_: Any) -> Spec:
    raise AssertionError("a roster that is only being checked builds no spec")
