"""Telling what kind of thing each argument is, from its name, its schema and its shape.

A name that we know decides, so `timeout=300` is an option and `amount=300` is money. Under any
other name, in any language, the shape decides: "W-2291" is a code, and "see you at 5" is text.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any, Literal

from surefoot.quantities.moments import take_moments
from surefoot.quantities.text import HAN, normalized, pattern
from surefoot.reliability.actions import ToolFacts
from surefoot.reliability.grounding.figures import find_figures
from surefoot.reliability.grounding.links import take_links
from surefoot.reliability.grounding.words import latin_words

Kind = Literal["code", "name", "phone", "postal", "link", "money", "number", "count", "free"]
Role = Literal["code", "party", "phone", "postal", "money", "count", "label", "text", "option"]

SMALL_COUNT = 12
MAX_VALUE_CHARS = 2000

_NAMES: dict[Role, str] = {
    "code": """id uuid guid identifier number no num nr ref reference code sku iban account acct
        card order invoice ticket booking reservation voucher coupon serial pin isbn
        编号 单号 账号 卡号""",
    "party": """recipient payee beneficiary user username assignee channel email cc bcc
        收件人 收款人""",
    "phone": "phone telephone tel mobile fax msisdn 电话 手机 手机号",
    "postal": "address addr street zip zipcode postcode postal 地址 邮编",
    "money": """amount price total subtotal cost fee charge balance refund payment paid salary fare
        tip tax discount credit deposit budget rent shipping due owed sum
        outstanding surcharge premium penalty cent dollar usd eur gbp cny
        金额 价格 单价 总价 费用 余额 运费""",
    "count": "quantity qty count guest passenger seat night people unit item stock point 数量",
    "label": "name filename title subject label tag slug alias branch topic path file folder 标题",
    "text": """body content text message comment note description summary reason memo query sql
        command cmd script prompt html pattern expression string password 内容 备注 原因""",
    "option": """timeout limit offset page size retry attempt delay interval duration ttl second ms
        minute hour day week month year date time timestamp at timezone tz priority level index
        position line column row width height x y zoom port version format encoding mode model
        type status color colour locale language temperature volume brightness seed depth cron
        schedule range cell latitude longitude lat lon lng rating score threshold nonce start end
        until since deadline expiry""",
}
_ROLES = {word: role for role, words in _NAMES.items() for word in words.split()}
_WORD = re.compile(rf"[A-Z]?[a-z]+|[A-Z]+s?(?![a-z])|[{HAN}]+")
_COUNTING = re.compile(r"(?:num|number|n|count)_")
_MADE_UP_BY_DESIGN = re.compile(r"idempoten|dedup|correlation|client_?token", re.IGNORECASE)
_CREATING = {"create", "new", "register", "insert", "generate", "make"}
_DELETING = {"delete", "remove"}
_PLACES = {"location", "venue", "place", "destination", "origin"}

_NUMBER = pattern(r"[-+]?[$€£¥]?\ ?(?:0|[1-9][\d,]{0,14})(?:\.\d+)?(?:\ ?(?:[a-z]{3}|[元块]))?")
_CODE = pattern(r"[\#+]?[a-z\d][\w\#:.-]*")
_GROUPED_DIGITS = pattern(r"\+?(?:[a-z]{2}\d\d\ [a-z]{4}\ |[a-z]{2})?[\d(][\d\ ().-]{6,40}")
_KEY_IS_CODE = pattern(r"[A-Z]+-?\d{3,}")
_FILE = pattern(r".*\.[a-z][a-z\d]{0,4}")
_SETTING = pattern(r"\#[\da-f]{6} | v?\d+(?:\.\d+){1,2} | \d+(?:[x:-]\d{1,4}|[a-z]{1,3}) | \w{1,4}")
_RELATIVE = {"me", "self", "primary", "default", "current", "all", "none", "null", "auto", "new"}
STREET = pattern(
    r"""\b\d{1,5}[a-z]?\ (?:[a-z\d.]+\ ){1,3}
    (?:st|street|ave|avenue|rd|road|drive|lane|blvd|boulevard)\b | [路街道巷]\d+号"""
)


@dataclass(frozen=True)
class Value:
    """One string or number of a call's arguments."""

    path: str
    name: str
    text: str
    kind: Kind
    about: str = ""
    """What the names and descriptions say of it, in lower case, such as that it is in cents."""

    @property
    def needs_source(self) -> bool:
        return self.kind not in ("count", "free")

    @property
    def is_amount(self) -> bool:
        return self.kind in ("money", "number")

    @property
    def number(self) -> float:
        try:
            return abs(float(self.text))
        except ValueError:
            return abs(float(find_figures(normalized(self.text))[0].value))


def read_arguments(arguments: Mapping[str, Any], tool: ToolFacts) -> list[Value]:
    return list(_read(arguments, "", "", [tool.parameters], tool))


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """Split a name such as "orderIds" into singular words."""
    words = (word.lower() for word in _WORD.findall(name))
    return tuple(w if w in _ROLES else re.sub("ies$", "y", w).removesuffix("s") for w in words)


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role | None:
    """Read a field's name. Its last word says what it is: `payment_id` is a code, not money."""
    words = tuple(takewhile(lambda word: word != "per", words_of(name)))
    if not words:
        return None
    if _MADE_UP_BY_DESIGN.search(name):
        return "option"
    if _COUNTING.match("_".join(words)):
        return "count"
    first, last = _ROLES.get(words[0]), _ROLES.get(words[-1])
    if first in ("phone", "postal") and words[-1] in ("number", "code", "line"):
        return first
    if first == "option" and words[-1] in ("number", "no", "num", "code"):
        return first
    if first == "money" and words[-1] in ("limit", "range"):
        return first
    if last is None and words[0] in ("max", "min", "top"):
        return "option"
    # Some names put the noun first, as `id_cliente` and `amount_due` do.
    return last or (first if words[0] in ("id", "amount", "price") else None)


def _read(value: Any, path: str, name: str, schemas: list[Any], tool: ToolFacts) -> Iterator[Value]:
    schemas = [option for schema in schemas for option in _alternatives(schema, tool.parameters)]
    if any(value == s.get("default") or value == s.get("const") for s in schemas):
        return
    if isinstance(value, Mapping):
        for key, item in value.items():
            inner = [s.get("properties", {}).get(key) for s in schemas]
            inner_path = f"{path}.{key}" if path else str(key)
            if path and not any(inner) and _KEY_IS_CODE.fullmatch(str(key)):
                yield Value(inner_path, name, str(key), "code")
            # In {"amount": {"value": 5}}, it is the outer name that says what 5 is.
            own = f"{name}_{key}" if words_of(str(key)) in (("line",), ("number",)) else str(key)
            yield from _read(item, inner_path, name if key == "value" else own, inner, tool)
    elif isinstance(value, list | tuple):
        inner = [s.get("items") for s in schemas]
        for index, item in enumerate(value):
            yield from _read(item, f"{path}[{index}]", name, inner, tool)
    elif not isinstance(value, bool) and not any(value in s.get("enum", ()) for s in schemas):
        text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        if not (isinstance(value, float) and not math.isfinite(value)):
            said = (s.get("description") or "" for s in schemas)
            about = " ".join([*words_of(name), *words_of(tool.name), tool.description, *said])
            yield Value(path, name, text, _kind(text, name, tool), about.lower())


def _alternatives(schema: Any, root: Mapping[str, Any], depth: int = 0) -> Iterator[Any]:
    """Yield a schema, and those that it refers to or combines."""
    if not isinstance(schema, Mapping) or depth > 4:
        return
    yield schema
    definitions = root.get("$defs") or root.get("definitions") or {}
    referred = definitions.get(str(schema.get("$ref")).rpartition("/")[2])
    for other in (referred, *(s for k in ("anyOf", "oneOf", "allOf") for s in schema.get(k, ()))):
        yield from _alternatives(other, root, depth + 1)


def _kind(written: str, name: str, tool: ToolFacts) -> Kind:
    role, words = role_of(name), words_of(name)
    if words == ("key",) and not written.isupper():  # "pref_1" is a label, and "OPS-12" is not.
        role = "label"
    if role == "label" and _DELETING.intersection(words_of(tool.name)[:1]):
        return "name" if _is_plain(written) and any(map(str.isalnum, written)) else "free"
    if role in ("text", "label", "option") or len(written) > MAX_VALUE_CHARS:
        return "free"
    text = normalized(written)
    if not any(map(str.isalnum, text)) or text in _RELATIVE or _names_a_new_thing(name, tool):
        return "free"
    links, rest = take_links(text)
    if links:
        # A list of recipients may give each a name. Anything longer is a text with a link in it.
        return "link" if len(rest.split()) <= 4 * len(links) else "free"
    has_digit = any(map(str.isdigit, text))
    if role == "postal" and _CODE.fullmatch(text) and has_digit:
        return "code"
    if role in ("phone", "postal"):
        return role
    if has_digit and _PLACES.intersection(words[-1:]) and " " in text and "/" not in text:
        return "postal"
    if role not in ("code", "party") and _NUMBER.fullmatch(text):
        return _kind_of_number(text, role)
    if role == "party" or (text.startswith("@") and " " not in text):
        return "name" if len(text.split()) <= 3 and _is_plain(text) else "free"
    if role == "code" and not has_digit:
        # Neither a few letters, as in "USD", nor a word, as in `order="newest"`, name a record.
        is_long = _CODE.fullmatch(text) and max(map(len, re.split("[-_]", text))) > 3
        return "code" if is_long and (written.isupper() or "id" in words) else "free"
    if role == "code" and (_CODE.fullmatch(text) or _is_grouped(text)):
        return "code"
    return _kind_by_shape(text) if has_digit else "free"


def _kind_of_number(text: str, role: Role | None) -> Kind:
    figures = find_figures(text)
    if not figures or not figures[0].value:
        return "free"
    if role == "money" or figures[0].unit == "money":
        return "money"
    if text.lstrip("+").isdigit() and len(text) > 6:
        return "phone" if text.startswith("+") else "code"
    return "count" if abs(figures[0].value) in range(SMALL_COUNT + 1) else "number"


def _kind_by_shape(text: str) -> Kind:
    moments, rest = take_moments(text, latin_words(text))
    if moments and len(rest.strip()) < len(text) - 4:
        return "free"
    if _is_grouped(text):
        return "code" if text[0].isalpha() else "phone"
    if _CODE.fullmatch(text) and not _FILE.fullmatch(text) and not _SETTING.fullmatch(text):
        return "code"
    street = STREET.search(text)
    return "postal" if street and (not street.start() or len(text) < 30) else "free"


def _is_grouped(text: str) -> bool:
    return bool(_GROUPED_DIGITS.fullmatch(text)) and sum(map(str.isdigit, text)) >= 7


def _is_plain(text: str) -> bool:
    return not any(sign in text for sign in "(=*\n")


def _names_a_new_thing(name: str, tool: ToolFacts) -> bool:
    """Tell whether this is like the `coupon_code` of `create_coupon`, which has yet to exist."""
    action, words = words_of(tool.name), words_of(name)
    if len(action) < 2 or action[0] not in _CREATING:
        return False
    thing = action[-1] if action[-1] != "code" else action[-2]
    own = ((thing, "code"), ("code",), ("username",))
    return words in own or (len(action) == 2 and words in ((thing, "id"), ("id",)))
