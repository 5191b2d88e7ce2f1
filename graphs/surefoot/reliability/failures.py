"""Whether a tool's result reports a failure, which many tools return as ordinary text."""

import json
import re
from typing import Any

from langchain_core.messages import ToolMessage

from surefoot.common.text import plain_text
from surefoot.quantities.text import pattern

_OPENING_CHARS = 200
# A result longer than this is taken for a document, unless it opens with an error's label.
_NOTICE_CHARS = 400
_MOST_JSON_CHARS = 20_000

_LABEL = pattern(
    r"""[\s\[<*❌✗⚠️]*
    (?: (?:[\w.]*(?:error|exception)|failed|failure|fatal|错误|失败|异常)\]?\s*[:：(]
      | \w*error[\]>] | (?:mcp|api|http|tool)\ error\b[ ]?[-:\d]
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
_READER = re.compile(r"(?:^|[_-])(?:get|list|read|search|find|fetch|look|check|query|poll|status)")
_VERDICTS = ("success", "succeeded", "successful", "ok")
_STATUSES = ("status", "result", "outcome", "status_code", "statuscode", "http_status", "code")
_EXPLANATIONS = ("message", "msg", "reason", "detail", "details", "error", "errors", "data")


def has_failed(result: ToolMessage) -> bool:
    """A failure is marked by the status, by how the text opens, or by the fields of its JSON."""
    if result.status == "error":
        return True
    text = plain_text(result.content).strip()
    tool = (result.name or "").lower()
    opening = text[:_OPENING_CHARS].lower()
    if _LABEL.match(opening):
        return True
    if text.startswith("{"):
        return len(text) <= _MOST_JSON_CHARS and _fields_fail(_fields(text), tool)
    notice = _NOTICE.match(opening) if len(text) <= _NOTICE_CHARS else None
    return notice is not None and not _was_the_aim(notice[0], tool)


def _was_the_aim(ending: str, tool: str) -> bool:
    """For `decline_invitation`, "declined" is a success."""
    return any(verb in ending and verb in tool for verb in ("declin", "reject", "refus", "abort"))


def _fields(text: str) -> dict[str, Any]:
    """The fields of a JSON object or of a printed Python dict, in lower case."""
    text = text.lower()
    for spelling in (text, text.replace("'", '"').replace(": none", ": null")):
        try:
            return dict(json.loads(spelling))
        except (ValueError, RecursionError):
            continue
    return {}


def _fields_fail(fields: dict[str, Any], tool: str) -> bool:
    verdicts = [str(fields[key]).lower() for key in _VERDICTS if key in fields]
    if verdicts:
        return "false" in verdicts
    if fields.get("iserror") is True or fields.get("is_error") is True:
        return True
    if fields.get("exit_code") or fields.get("returncode") or fields.get("errcode"):
        return True
    is_a_record = any(
        key not in _STATUSES + _EXPLANATIONS and not key.startswith("error") for key in fields
    )
    # To read that a build has the status "failed" is no failure of the reading.
    if is_a_record and _READER.search(tool):
        return False
    if fields.get("error") or (fields.get("errors") and not is_a_record and not fields.get("data")):
        return True
    if any(re.fullmatch(r"[45]\d\d", str(fields.get(key))) for key in _STATUSES if key != "result"):
        return "code" not in fields or not is_a_record
    endings = (str(fields.get(key)) for key in _STATUSES)
    return any(_FAILED.fullmatch(ending) and not _was_the_aim(ending, tool) for ending in endings)
