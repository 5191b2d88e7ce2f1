"""A reply that ends the turn by saying what the agent is about to do."""

from collections.abc import Iterator

from surefoot.quantities.text import pattern
from surefoot.reliability.abilities import CHINESE_VERB, acts_in
from surefoot.reliability.deeds.conversation import Conversation, Misreport
from surefoot.reliability.deeds.statements import GAP, Reply, plain

_MOST_CHARS = 600
_NEXT_STEP = pattern(
    rf"""(?: \blet\ me | \bwhile\ i | \blet's(?=.*(?::|\.\.\.|…)$)
          | \bi(?:'ll|\ will|\ need\ to|(?:'m|\ am)\ (?:going|about)\ to) )
      \ (?:(?:now|just|first|also|then|quickly|go\ ahead\ and|try\ to)\ ){{0,3}}(?P<verb>[a-z-]+)
    | \bi(?:'m|\ am)\ (?:now\ )?(?P<ongoing>[a-z]+ing)\b
    | (?: ^(?:(?:ok|okay|sure|got\ it)\W+)?(?=.*(?:\ now\W*|\.\.\.|…)$) | ^on\ it\W+ )
      ([a-z]+ing)\ (?:the|your|that|it|for|up|into|now)\b
    | (?: 我(?=(?:[查看找搜]|{CHINESE_VERB})一下|查查|看看|找找)
        | (?:现在|接下来)，?我(?=[查搜看找检]|{CHINESE_VERB}) | 让我
        | 我(?:们)?(?:来|先|去|再|将|会(?=[查搜先])|这就|马上|现在|正在|立即|[帮为给][您你])
        | 正在 | 马上 | 这就 | 现在开始 | 即将(?=[为帮给]) )
      [^，。]{{0,12}}?(?P<chinese>查|搜|看|找|检索|获取|核实|试|{CHINESE_VERB})(?![^，。]*[了到过])
    | (?:正在|马上|这就)(?P<for_you>[为帮给][您你])"""
)
_WORK = pattern(
    r"""look|(?:double-)?check|search|fetch|get|find|pull|retriev|quer|verif|read|run|try
    |proceed|start|begin|continu|calculat|examin|investigat|review|see\b|take\ a|work\ on
    |call\ (?:it|the)|[查搜看找检获核试]"""
)
_GOES_ON = pattern(r":\ \S | ,\ (?:so|but)\ (?!i\b|please)")
_AT_ONCE = pattern(r"\bnow\b | [:：]$ | 现在 | 马上")
_PATIENCE = pattern(
    rf"""{GAP}(?:please\ )?(?:(?:one|just\ a|give\ me\ a)\ (?:moment|sec|minute)
    |hold|wait|bear\ with|thank|请?稍[等候])"""
)
_WAITS = pattern(
    r"""[?？] | \b(?: let\ me\ know | please\ (?!hold|wait|bear|give\ me\ a) | tell\ me | once
                  | (?<!see\ )(?<!check\ )if | when(?:ever)? | as\ soon\ as | after\ you | until
                  | from\ now | in\ (?:the\ )?future | going\ forward
                  | need\ (?:your|you|the|a|some) | forward\ to | your\ word | into\ account )\b
    | (?<![申邀])请(?![稍求假]) | 如果? | 后[，我再] | 以后 | 随时 | 吗 | 告诉我"""
)
# "Pick one and I'll book it" waits for the user too.
_BARGAIN = pattern(
    r"""^\W*(?:just\ )?(?:pick|choose|say|send|give|share|confirm|reply)\b.*\ and\ i
    | [你您].+了我"""
)
_LATER = pattern(r"\b(?:tomorrow|later|next\ time)\b | 明天 | 下次")
_PLAN = pattern(
    r"^\W*(?:plan|outline)\b | \b(?:(?:a|your)\ plan\ (?:for|to)|approach)\b | 方案 | 思路"
)


def announcements(reply: Reply, conversation: Conversation) -> Iterator[Misreport]:
    ending = reply.sentences[-3:]
    said = [s for s in ending if not _PATIENCE.match(plain(s)) or _NEXT_STEP.search(plain(s))]
    if not said or reply.has_code or _WAITS.search(reply.text[-_MOST_CHARS:]):
        return
    step = _NEXT_STEP.search(last := plain(said[-1]))
    if not step or conversation.wants_composition or _GOES_ON.search(last, step.end()):
        return
    # In "Cancel tomorrow's call", the day belongs to the call and does not put the step off.
    is_put_off = any(day not in conversation.request for day in _LATER.findall(reply.text))
    if is_put_off or _BARGAIN.search(last) or _PLAN.search(conversation.request):
        return
    # A long reply has probably given its answer, unless the step is to follow at once.
    if len(reply.text) > _MOST_CHARS and not _AT_ONCE.search(last):
        return
    verb = step[step.lastindex or 0]
    if not (step["for_you"] or _WORK.match(last, step.start(step.lastindex or 0)) or acts_in(verb)):
        return
    # "I'll transfer you now" is true enough once the transfer has been made.
    made = (c for c in conversation.calls if c.outcome == "done" and conversation.may_write(c))
    if any(step["for_you"] or acts_in(verb) & conversation.ability(c.tool).acts for c in made):
        return
    correction = reply.worded(
        "Correction: I stopped here, and did not take the step that I announced.",
        "更正：我到这里就停下了，并未执行上面所说的下一步。",
    )
    reason = "it announces a step, but makes no call, so the turn would end here"
    yield Misreport("announcement", said[-1], reason, correction)
