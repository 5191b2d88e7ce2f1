"""Noticing a turn in which the person gave something to record, and nothing was saved."""

import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from surefoot.quantities.moments import without_full_dates
from surefoot.quantities.numerals import to_digits
from surefoot.quantities.text import normalized

_CHARACTERS = 4000
_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\d))+\??")
_CLAUSE = re.compile(r"(?:[^,;]|,(?=\d))+")
_OPENING = r"^\W*(?:(?:and|but|so|please|now|ok|also|thanks|thank you) )*"
_ASKS_TO_SAVE = re.compile(
    rf"{_OPENING}(?:(?:can|could|would|will) you (?:please )?)?(?:log|record|save|note)\b"
    r"(?! (?:of|for|from)\b)\W+\w|(?:记一下|记下|记录一下|帮我记录?)\W*\w"
)
_ASKS = re.compile(
    rf"\?$|{_OPENING}(?:what|when|where|which|who|why|how|is|are|do|does|any"
    r"|(?:did|was|were|have|has|am) (?:i|you|we|it|my)|can|could|should|would|will|if|show|tell"
    r"|list|compare|give|explain|summari[sz]e|convert|calculate|find|export|plot|chart|draw|help"
    r"|suggest|recommend|remind|write|make|you)\b|\b(?:how (?:many|much|often)|wonder|to know)\b"
    r"|[吗呢啥]|多[少久远长重]|什么|怎么|如何|何时|哪|几[天次个号步点]|是否|有没有|看看|看一?下"
    r"|(?<![检复])查|显示|对比|比较|总结|^分析|如果|帮我|给我"
)
_PLANS = re.compile(r"\btomorrow\b|\bi(?:['’]ll| will| plan| might)\b|明天|打算|准备去?[跑走]")
_SUPPOSES = re.compile(rf"{_OPENING}(?:if|suppose)\b|^(?:如果|假如|要是)")
_PLEASANTRY = re.compile(r"辛苦了|就?到这里?了|(?:知道|明白|谢)了|100 ?% sure|had a question")
_NOT_AN_AMOUNT = re.compile(
    r"\b(?:last|past|next|in|for|question|option|number) \d+(?: (?:day|week|month|year)s?|$)"
    r"|\b(?:my last|the last|top|week|since|january|february|march|april|may|june|july"
    r"|august|september|october|november|december) \d+\b|the \d+(?:st|nd|rd|th)\b"
    r"|(?:最近|过去|近|第) ?\d+|\d+ ?[年月号日]|^\W*(?:question|option)? ?\d+\W*$|[a-z]\d+\b"
)
_AMOUNT = r"\d(?:[\d.,:/]{0,20}\d)?"
_LIMIT = re.compile(
    rf"(?:\b(?:over|above|under|below|than|at least|at most|after|before)|[<>]=?|[≥≤于]|超过|至少)"
    rf" ?{_AMOUNT}|{_AMOUNT}\D{{0,4}}以[上下]",
    re.IGNORECASE,
)
_DAY = (
    r"\b(?:today|yesterday|tonight|this (?:morning|afternoon|evening)|last night)\b"
    r"|[今昨][天晚早日]"
)
_FEW = r"\b(?:two|three|four|five|six|seven|eight|nine|ten)\b|了[一两][杯次碗个]"
_DONE = r"\b(?:[a-z]{3,}(?<!e)ed|ran|ate|slept|went|did|had|swam|drank|took|read|wrote|felt)\b|了"
_ADMITS = re.compile(
    r"(?:\bnot|n['’]t|cannot|nothing|unable to)\b[\w ]{0,20}\b(?:sav|record|logg?)"
    r"|(?:未|没有?|无法|不能)能?(?:保存|记录)"
)


def is_unsaved_in_silence(turn: Sequence[BaseMessage]) -> bool:
    """Judge a turn that wrote nothing, and that ends in the model's answer."""
    if not turn or turn[0].type != "human" or not isinstance(turn[-1], AIMessage):
        return False
    if turn[-1].tool_calls or _ADMITS.search(turn[-1].text.lower()):
        return False
    calls = [call for m in turn if isinstance(m, AIMessage) for call in m.tool_calls]
    tried = any(call["name"] == "save_daily_report" for call in calls)
    if any(call["name"] in ("save_overview", "remove_record") for call in calls):
        return tried  # "Save a summary" and "delete the 5 km" give no record.
    # In "days over 8,000 steps in March", the amount is a condition that the model looked up.
    filtered = any(call["name"] == "read_reports" and call["args"].get("where") for call in calls)
    return tried or gives_a_record(_LIMIT.sub(" ", turn[0].text) if filtered else turn[0].text)


def gives_a_record(words: str) -> bool:
    """Tell whether the words ask for a save, or state an amount, or a deed and its day."""
    text = to_digits(without_full_dates(normalized(words[:_CHARACTERS].replace("。", "! "))))
    return any(_gives_one(sentence.strip()) for sentence in _SENTENCE.findall(text))


def _gives_one(sentence: str) -> bool:
    if _ASKS_TO_SAVE.search(sentence):
        return True
    if _SUPPOSES.search(sentence):
        return False
    clauses = [clause.strip() for clause in _CLAUSE.findall(_PLEASANTRY.sub(" ", sentence))]
    statements = [one for one in clauses if not (_ASKS.search(one) or _PLANS.search(one))]
    if len(statements) < len(clauses):  # Beside a question, "over 8,000" is its condition.
        statements = [one if re.search(_DONE, one) else _LIMIT.sub(" ", one) for one in statements]
    return any(
        re.search(r"\d", _NOT_AN_AMOUNT.sub("", one))
        or (re.search(f"{_DAY}|{_FEW}", one) and re.search(_DONE, one))
        for one in statements
    )
