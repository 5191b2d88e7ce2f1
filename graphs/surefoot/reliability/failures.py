"""Whether a tool's result reports a failure, which many tools return as ordinary text."""

import json
import re
from typing import Any

from langchain_core.messages import ToolMessage

from surefoot.common.text import plain_text
from surefoot.quantities.text import pattern
from surefoot.reliability.abilities import (
    CHINESE_VERB,
    PAST,
    Ability,
    ability_of,
    acts_in,
    acts_of,
    stem,
)

_OPENING_CHARS = 200
# A result longer than this is taken for a document, unless it opens with an error's label.
_NOTICE_CHARS = 400
_MOST_JSON_CHARS = 20_000

_LABEL = pattern(
    r"""[\s\[<*❌✗⚠️]*
    (?: (?:[\w.]*(?:error|exception|(?<=exceptions\.)\w+)|failed|failure|fatal|错误|失败|异常)
        \]?\s*[:：(]
      | \w*error[\]>] | !\ \[(?:remote\ )?rejected\] | (?:mcp|api|http|tool)\ error\b[ ]?[-:\d]
      | error\s+(?:\d{3}|calling|executing|invoking|while)\b
      | traceback\s\( | exit\ (?:code|status):?\ [1-9]
      | http/[\d.]+\ [45]\d\d\b
      | \{\s*["']error["']\s*:\s*(?!\s|null|none|false|""|''|0\b|\[\]|\{\}) )"""
)
_WENT_WRONG = r"(?:failed|declined|denied|rejected|refused|unsuccessful|timed\ out|aborted)"
# These have to be the subject of the result, so "Order 7: payment declined" is a record instead.
_NOTICE = pattern(
    rf"""[\s\[*❌✗⚠️]*(?:(?:sorry|unfortunately|oops|抱歉|对不起)[,，!]?\ ?)?
    (?: error\b(?!\ (?:rates?|counts?|logs?|handling|codes|messages|budget|bars?|report)\b)
      | (?:an?\ |there\ was\ an?\ )(?:\w+\ )?(?:error|exception|problem)
        (?:\ (?:has\ )?occurred|\ while|\ \w+ing\b|:)
      | (?:(?:i|we)\ )?(?:failed\ to|unable\ to|could\ ?n[o']t|cannot|can't)\ (?!find\b)
      | something\ went\ wrong | invalid\ | insufficient\ | unauthori[sz]ed\b | forbidden\W*(?:$|:)
      | (?:http\ |status(?:\ code)?:?\ )[45]\d\d\b
      | [45]\d\d[:\ -]+(?:bad|unauth|payment\ req|forbid|not\ |conflict|unproc|too\ many|internal
                        |service\ un|gateway|client\ err|server\ err)
      | internal\ server\ error | (?:rate\ limit|quota)\ exceeded
      | (?:the\ )?service\ (?:is\ )?(?:temporarily\ |currently\ )?unavailable
      | (?!(?:no|0|none)\b)(?:[a-z_']+\ ){{0,4}}
        (?: {_WENT_WRONG}(?=\ ?(?:$|[.:!(;,—-]|(?:by\ \D|with|because|due|after|for\b)))
          | (?:could\ not|cannot)\ be\ (?!found)\w+ | not\ (?:allowed|permitted|authori[sz]ed) )
      | (?![^，。]*(?:没有|无|未发现)[^，。]*(?:失败|错误|异常))[一-鿿]{{0,10}}
        (?:失败|出错了?|被拒绝?|未成功|不成功|(?:发生|系统|参数|服务器|网络)(?:错误|异常)|请求超时)
        (?:$|[\s:：，,。！!（(])
      | 无法(?![找查搜检匹]) | (?:余额|库存|权限)不足 )"""
)
_FAILED = re.compile(rf"error|fail|failure|失败|错误|{_WENT_WRONG}", re.VERBOSE)
# A bare `None` or an empty text is left out: that is also what a successful write returns.
_NOTHING = pattern(
    r"""\s*(?:\[\s*\]|\{\s*\})\s*$
    | \s*\{[^\[]*["'](?:results|items|hits|matches|data|documents|records|rows)["']:\s*\[\s*\]
    | [^.。\n\[]{0,60}?
      (?: \b(?:no|zero|(?<![\d,])0)\ (?:\w+\ ){0,3}?(?:results?|match(?:es)?|hits|found)\b
        | (?:\bnot|n't|\bcannot|\bunable\ to|\bnothing)\ (?:be\ |was\ )?
          (?:find|found|match(?:ed)?)\b
        | (?:未能?|没有?|无法)(?:找|查询?|搜索?|检索|匹配)到 | [找查搜]不到 | 查无
        | (?:无|没有)(?:相关|匹配|搜索|任何|的){0,3}(?:结果|记录|数据|内容) )"""
)
# For a read these are findings. For a write they are why nothing was done.
OBSTACLE = pattern(
    rf"""^false$ | ^(?:sorry|unfortunately)\b | ^(?:no\ such|unknown|missing)\ | ^only\ .*\ can\b
    | (?:\bnot|n't|\bno\ longer)\ (?:been\ )?(?:exist|valid|enough|met\b|\w+[ai]ble\b|{PAST})
    | \b(?: (?<!and\ )can(?:not|'t) | expired | exceed(?:s|ed) | limit\ (?:\w+\ ){{0,2}}reached
          | (?:window|period|registration|deadline)\ (?:\w+\ )?(?:closed|ended|passed|over)
          | too\ (?:late|large|long|many|old)
          | unavailable | ineligible | non-?\w+able | sold\ out | out\ of\ stock | fully\ booked
          | (?:is|are)\ (?:already\ )?(?:full|taken|required|invalid|offline|read-only|in\ use)
          | no\ .*\ (?:available|left|exists?) | conflicts\ with | must\ be )\b
    | 不存在 | 不[能可允支符足] | 无[法权效] | 超[过出] | 已(?:过期|满|售罄|被占)
    | 满了 | 离线 | 抱歉 | (?:系统|服务器?|网络|线路)繁忙 | ^[^，]*请.{{0,3}}重试
    | ^[^，]*没有(?:空|可用|足够)"""
)
# These are obstacles too, unless they describe what the call has made, or a value that it has set.
_TROUBLE = pattern(
    r"""^no\ matching\b(?!.*\bremain) | ^[^，]*尚未
    | ^(?!.*(?:\b(?:no|none|without|for|about|as|now|to)\b|[没无为]))
      (?:(?:[a-z]+\ ){1,3}error | [^\d]{1,20}(?:失败|[不未]通过))$"""
)
_DEED = pattern(rf"\b(?<!not\ )(?<!n't\ )(?<!\bbe\ )(?<!not\ been\ )(?<!n't\ been\ ){PAST}")
_ALL_IS_WELL = pattern(
    r"""\b(?:ok|done|success\w*|queued|no\ (?:errors?|conflicts?|problems?|issues?))\b
    | (?<![未不])成功 | 完成 | 已(?!经?(?:过|满|售|被占|超|发货|失效|关闭))"""
)
_DECIDING = pattern(
    r"deci[ds]|review|judg|adjudic|moderat|assess|evaluat|respond|rsvp|den[yi]|declin|reject|refus"
)
_RULING = pattern(r"declined|denied|rejected|refused|被拒")
_NO_ACCESS = pattern(r"access|permission|connection|auth|server|权限|访问|连接")
_MAKING = {"create", "save", "book"}
_VERDICTS = ("success", "succeeded", "successful", "ok")
_STATUSES = ("status", "result", "outcome", "status_code", "statuscode", "http_status", "code")
_EXPLANATIONS = ("message", "msg", "reason", "detail", "details", "error", "errors", "data")


def has_failed(result: ToolMessage, tool: Ability | None = None) -> bool:
    """A failure is marked by the status, by how the text opens, or by the fields of its JSON.

    What a text means depends on the tool, which is judged by its name unless it is given.
    """
    if result.status == "error":
        return True
    text = plain_text(result.content).strip()
    tool = tool or ability_of(result.name or "", "", None)
    if _LABEL.match(text[:_OPENING_CHARS].lower()):
        return True
    if text.startswith("{"):
        return len(text) <= _MOST_JSON_CHARS and _fields_fail(_fields(text), tool)
    if len(text) > _NOTICE_CHARS:
        return False
    text = text.lower()
    if notice := _NOTICE.match(text[:_OPENING_CHARS]):
        # In "Invalid rows removed: 3", the first word only says which rows.
        is_adjective = notice[0] == "invalid " and _reports_deed(_opening(text), tool)
        return not (is_adjective or _was_the_aim(notice[0], tool))
    return _is_turned_down(text, tool)


def found_nothing(text: str) -> bool:
    return _NOTHING.match(text[:_OPENING_CHARS].lower()) is not None


def _opening(text: str) -> str:
    """The first sentence, up to a colon or a quotation, which may repeat the call's own words."""
    return re.split(r"""[.!](?:\s|$)|[:：。\n"“{\[]|\s'""", text, maxsplit=1)[0]


def _is_turned_down(text: str, tool: Ability) -> bool:
    """Whether a write's result opens with an obstacle, and nowhere says that the work was done."""
    if tool.kind != "write" or _decides(tool):
        return False
    opening = _opening(text)
    denied = re.findall(rf"(?:(?:not|n't) be |无法)([a-z]+|{CHINESE_VERB})", opening)
    is_denied = any(acts_of(verb) & tool.acts for verb in denied)
    # A tool that makes something may answer with its number, title or state: "404: broken link".
    is_troubled = not tool.acts & _MAKING and (
        _TROUBLE.search(opening) or re.match(r"[45]\d\d: [a-z]", text)
    )
    if not (is_denied or is_troubled or OBSTACLE.search(opening) or found_nothing(opening)):
        return False
    # In "包裹已出库，无法修改", what is finished is the reason why this cannot be done.
    # In "地址已修改，发货后无法修改", it is the tool's own work.
    reason, _, ending = opening.rpartition("，")
    is_reason = text == opening and is_denied and not acts_in(reason) & tool.acts
    told = ending if is_reason else text
    return not (_reports_deed(told, tool) or _ALL_IS_WELL.search(told))


def _reports_deed(text: str, tool: Ability) -> bool:
    acts = tool.acts | {"create", "change", "delete", "save"}
    return any(acts_of(verb) & acts or stem(verb) in tool.words for verb in _DEED.findall(text))


def _decides(tool: Ability) -> bool:
    return any(map(_DECIDING.match, tool.words))


def _was_the_aim(ending: str, tool: Ability) -> bool:
    """ "Claim denied" is what `decide_claim` did, and what `get_claim` found."""
    if not _RULING.search(ending) or _NO_ACCESS.search(ending):
        return "abort" in ending and "abort" in tool.words
    return _decides(tool) or (tool.kind == "read" and not re.search("request|请求", ending))


def _fields(text: str) -> dict[str, Any]:
    """The fields of a JSON object or of a printed Python dict, in lower case."""
    text = text.lower()
    for spelling in (text, text.replace("'", '"').replace(": none", ": null")):
        try:
            return dict(json.loads(spelling))
        except (ValueError, RecursionError):
            continue
    return {}


def _fields_fail(fields: dict[str, Any], tool: Ability) -> bool:
    verdicts = [str(fields[key]).lower() for key in _VERDICTS if key in fields]
    if verdicts:
        return "false" in verdicts
    if fields.get("iserror") is True or fields.get("is_error") is True:
        return True
    if fields.get("exit_code") or fields.get("returncode") or fields.get("errcode"):
        return True
    # With `"created": true`, a field named "error" is part of what was created.
    flags = {key: value for key, value in fields.items() if isinstance(value, bool)}
    if any(value and _reports_deed(key, tool) for key, value in flags.items()):
        return False
    is_denied = any(_DEED.fullmatch(key) and stem(key) in tool.words for key in flags)
    if is_denied and tool.kind == "write" and not any(flags.values()):
        return True
    is_a_record = any(
        key not in _STATUSES + _EXPLANATIONS and not key.startswith("error") for key in fields
    )
    # To read that a build has the status "failed" is no failure of the reading.
    if is_a_record and tool.kind == "read":
        return False
    if fields.get("error") or (fields.get("errors") and not is_a_record and not fields.get("data")):
        return True
    if any(re.fullmatch(r"[45]\d\d", str(fields.get(key))) for key in _STATUSES if key != "result"):
        return "code" not in fields or not is_a_record
    told = ". ".join(str(v) for key, v in fields.items() if key in _STATUSES + _EXPLANATIONS[:4])
    if not is_a_record and _is_turned_down(told.replace("_", " "), tool):
        return True
    # A service's code for success is short or round. A booking's or a login's code may be any.
    code, said = str(fields.get("code")), str(fields.get("msg") or fields.get("message"))
    may_succeed = code.endswith("000") or tool.acts & _MAKING or stem("code") in tool.words
    has_odd_code = re.fullmatch(r"-\d+", code) or (
        re.fullmatch(r"[1-9]\d{3,}", code) and (not may_succeed or _is_turned_down(said, tool))
    )
    is_notice = fields.keys() & {"msg", "message"} and not (is_a_record or fields.get("data"))
    if has_odd_code and is_notice and not (_ALL_IS_WELL.search(told) or _DEED.search(told)):
        return True
    endings = (str(fields.get(key)) for key in _STATUSES)
    return any(_FAILED.fullmatch(ending) and not _was_the_aim(ending, tool) for ending in endings)
