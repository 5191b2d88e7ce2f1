"""The keeper's part in the shared loop, as a graph of its own or as a member of a team."""

from collections.abc import Mapping
from functools import partial

from surefoot.policies.role import Postscript, Role
from surefoot.report_keeper.briefing import briefing
from surefoot.report_keeper.options import KeeperOptions
from surefoot.report_keeper.records.metrics import MetricSettings
from surefoot.report_keeper.rendering.words import WORDS, Language
from surefoot.report_keeper.settings import DAY_STARTS_AT
from surefoot.report_keeper.tools.reading import reading_tools
from surefoot.report_keeper.tools.receipts import postscript
from surefoot.report_keeper.tools.writing import writing_tools
from surefoot.tools.arithmetic import calculator
from surefoot.tools.clock import clock_in, find_zone


def keeper_role(
    *,
    timezone: str,
    language: Language = "zh",
    metrics: Mapping[str, MetricSettings] | None = None,
    day_starts_at: int = DAY_STARTS_AT,
) -> Role:
    options = KeeperOptions(
        find_zone(timezone), language, tuple((metrics or {}).items()), day_starts_at
    )
    return Role(
        tools=[*writing_tools(options), *reading_tools(options), clock_in(timezone), calculator],
        briefing=partial(briefing, options),
        postscript=partial(postscript, WORDS[language], expects_records=True),
    )


def keeper_postscript(language: Language) -> Postscript:
    return partial(postscript, WORDS[language])
