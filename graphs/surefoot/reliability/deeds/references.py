"""Confirmation numbers and the like, which only a tool can give out."""

import re
from collections.abc import Iterator

from surefoot.common.computing import in_time
from surefoot.quantities.text import pattern
from surefoot.reliability.deeds.conversation import Conversation, Misreport
from surefoot.reliability.deeds.statements import Reply, is_question, strings_in

_THING = r"""(?:confirmation|booking|reservation|ticket|order|reference|ref|tracking|case|claim
    |invoice|transaction|receipt|request|refund|return|payment|incident|appointment|authorization)"""
_REFERENCE = pattern(
    rf"""(?i: \b(?:{_THING}|your)\ (?:number|code|id|no\.|reference)
              (?:\ for\ [a-z\ ]{{1,30}}?)?(?:\ is)?
            | \b(?:confirmation|(?<!the\ )reference|ticket|booking|reservation|order|case
                |pnr|rma|incident)(?:\ is)?
              (?=[:\ `(]{{1,4}}(?!cve)(?:\#|[a-z]{{1,6}}-?\d))
            | (?:单|确认|预订|预约|参考|流水|受理|交易|取件|票|编)[号码][是为]?
            | (?:[工订运]|故障)单(?=[:：\ `]{{1,4}}(?:\#|[a-z]{{1,6}}-?\d)) )
    [:：\ `"“(\#]{{1,5}}+
    (?P<code> (?=[A-Za-z_-]{{0,12}}\d)[A-Za-z\d][\w-]{{2,40}}[A-Za-z\d] | [A-Z]{{6}} )
    (?![\w]|[.,]\d)"""
)
_EXAMPLE = pattern(
    r"""(?i: \b(?:e\.g|example|instance|such\ as|like\b(?!\ (?:to|me))|format|sample|placeholder)
    | xxx | 例如 | 比如 | 格式 | 示例 | 类似 | 形如 )"""
)


def invented_references(reply: Reply, conversation: Conversation) -> Iterator[Misreport]:
    for sentence in in_time(reply.sentences):
        spaced = re.sub(r"(?<=[号码是为单])(?=[A-Za-z\d])", " ", sentence.replace("*", ""))
        for code in (match["code"] for match in _REFERENCE.finditer(spaced)):
            if _EXAMPLE.search(sentence) or is_question(sentence) or conversation.wants_composition:
                break
            if not _is_known(code, conversation):
                correction = reply.worded(
                    f"Correction: no system gave me the number {code}, so do not rely on it.",
                    f"更正：编号 {code} 并非来自任何系统，请不要使用。",
                )
                yield Misreport("reference", sentence, f"no tool gave {code}", correction)


def _is_known(code: str, conversation: Conversation) -> bool:
    """Separators may differ, and the agent may have chosen the code in a call that succeeded."""
    if any(code.lower() in piece for piece in conversation.evidence):
        return True
    spelling = re.compile(r"[-_ #]?".join(re.findall(r"[a-z\d]", code.lower())))
    calls = conversation.earlier_calls + conversation.calls
    written = (c.args for c in calls if c.outcome == "done" and conversation.may_write(c))
    chosen = " ".join(strings_in(list(written))).lower()
    return any(map(spelling.search, in_time([chosen, *conversation.evidence])))
