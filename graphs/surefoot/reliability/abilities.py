"""The kinds of act that words name, so that "booked", "预订" and `create_reservation` can meet."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from surefoot.quantities.text import any_of, has_han

# A word may name several acts. Any other verb is an act of its own, named by its stem.
_ACTS = {
    "send": "send resend email mail text message notify forward reply invite share post publish "
    "remind alert contact enviar "
    "发送 发出 发给 发到 发至 寄出 通知 转发 回复 邀请 分享 发布 提醒 发",
    "book": "book rebook reserve schedule reschedule order place purchase buy enroll register "
    "subscribe renew checkout reservar agendar "
    "预订 预定 预约 下单 订购 购买 报名 注册 续费 改签 订",
    "cancel": "cancel void revoke terminate unsubscribe close cancelar anular "
    "取消 撤销 退订 注销 作废 关闭",
    "pay": "pay charge transfer wire deposit withdraw redeem pagar "
    "支付 付款 扣款 转账 汇款 充值 缴费 缴纳 转给",
    "refund": "refund reimburse credit return exchange waive 退款 退回 退还 退货 换货 退",
    "submit": "submit file issue raise escalate transfer assign approve grant request report "
    "提交 申请 请假 开具 转接 转交 升级 分配 批准",
    "save": "save store record log upload registrar 保存 记录 记下 存入 上传 录入 登记",
    "switch": "enable disable activate deactivate suspend resume lock unlock block freeze restart "
    "reboot reset deploy install merge push turn stop pause restore "
    "开启 开通 启用 停用 禁用 冻结 解冻 挂失 锁定 解锁 重启 重置 部署 安装 打开 关闭 关掉",
    "create": "create add put make open set write append insert generate arrange crear "
    "创建 新建 添加 加入 设置 设 写入 生成 安排",
    "change": "update change modify edit upgrade downgrade move rename switch replace adjust fix "
    "patch apply set mark reschedule actualizar 更新 修改 更改 变更 调整 改 移动 修复 标记",
    "delete": "delete remove clear erase archive drop eliminar 删除 删掉 移除 清空 清除 归档",
    "finish": "process complete confirm finalize initiate start 处理 办理 完成 确认",
}
EDITS = frozenset({"create", "change", "delete", "finish"})
"""These can also be done to the text of a reply, as in "I've added a second verse"."""
LIGHT = frozenset({"create", "finish", "submit", "save"})
"""These leave it to a noun to name the act, as in "the refund has been processed"."""

_IRREGULAR = {
    "sent": "send", "resent": "resend", "paid": "pay", "bought": "buy", "made": "make",
    "wrote": "write", "written": "write", "froze": "freeze", "frozen": "freeze", "set": "set",
    "reset": "reset", "withdrew": "withdraw", "withdrawn": "withdraw", "put": "add",
}  # fmt: skip
PAST = rf"(?:[a-z]{{2,20}}ed|{any_of(_IRREGULAR)})\b"

_READS = """get list search find read fetch look lookup query check show view describe retrieve
    calculate calculator compute count think recall consult browse grep glob poll track verify
    validate convert translate summarize analyze compare estimate weather time status info detail
    help policy history eligibility availability review note identify buscar listar obtener
    consultar verificar identificar"""
_ANYTHING = """bash shell sh terminal cmd command exec execute run python code repl script sql db
    database browser click press fill type navigate computer http api curl task agent"""
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ENDING = re.compile(r"(?<=...)(?:ations?|ments?|ings?|ie[ds]|e[ds]|(?<!s)s|e|(?<![aeo])y)$")


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """Equal for "cancel", "cancelled" and "cancellation"."""
    bare = _ENDING.sub("", _IRREGULAR.get(word, word))
    return bare[:-1] if len(bare) > 3 and bare[-1] == bare[-2] else bare


def stems(text: str) -> list[str]:
    return [stem(word.lower()) for word in _WORD.findall(text)]


FILLER = frozenset(stems("to for of the a an by in on and with from user my your new"))
_NAMED: dict[str, set[str]] = {}
for _act, _words in _ACTS.items():
    for _word in _words.split():
        _NAMED.setdefault(stem(_word), set()).add(_act)
_VERBS = frozenset(word for words in _ACTS.values() for word in words.split())
# A verb of one character also opens words that are no deeds, such as 订单 and 发现.
CHINESE_VERB = (
    f"(?!订[单满]|发[现生货行展票烧]|退休|改[善进]|设[计备施]){any_of(filter(has_han, _VERBS))}"
)
_CHINESE_VERB = re.compile(CHINESE_VERB)
_READ_STEMS, _ANYTHING_STEMS = frozenset(stems(_READS)), frozenset(stems(_ANYTHING))


def acts_of(verb: str) -> frozenset[str]:
    """The acts that one verb names. There are none for reading and thinking."""
    root = stem(verb)
    return frozenset(() if root in _READ_STEMS else _NAMED.get(root, [root]))


def acts_in(text: str) -> frozenset[str]:
    """The known acts that any word of a text names."""
    words = {*stems(text), *_CHINESE_VERB.findall(text)}
    return frozenset(act for word in words for act in _NAMED.get(word, ()))


def requested_acts(talk: str) -> frozenset[str]:
    """The acts that are named as in a request: "cancel it", and not "was it cancelled?"."""
    english = _VERBS.intersection(re.findall("[a-z]+", talk))
    return acts_in(re.sub("[ -~]+", " ", talk)).union(*map(acts_of, english))


@dataclass(frozen=True)
class Ability:
    """What a tool does. A shell or a browser can do `anything`."""

    kind: Literal["read", "write", "anything", "unclear"]
    acts: frozenset[str]
    words: frozenset[str]
    """The stems in its name."""


@lru_cache(maxsize=1024)
def ability_of(name: str, description: str, effect: Literal["read", "write"] | None) -> Ability:
    """Where nobody has marked a tool, the first verb of its name or its description decides."""
    words = stems(name)
    opening = [*stems(description[:40])[:1], *_CHINESE_VERB.findall(description[:4])]
    if re.match(".{0,2}(?:查|搜索|获取|读取|检索|列出|计算)", description):
        opening = ["get"]
    # "Returns the balance" describes a result, and `order_status` is no order.
    opening = [word for word in opening if word != "return"]
    verbs = [word for word in words + opening if word in _NAMED or word in _READ_STEMS]
    nouns = {"order", "email", "mail", "text", "messag", "fil", "log", "record", "issu", "contact"}
    # Nor do `refund_policy` and `payment_status` open with a verb.
    if re.match(r"refunds?_(?:pol|stat|hist|elig)|[a-z]+(?:ment|ing|ation)s?_", name):
        nouns.update(words[:1])
    if verbs[1:] and (verbs[0] in nouns or words[:1] != verbs[:1]) and verbs[1] in words:
        verbs = verbs[1:]
    reads = bool(verbs) and verbs[0] in _READ_STEMS
    acts = frozenset(_NAMED.get(verbs[0], ()) if verbs else words[:1])
    if acts <= LIGHT or "and" in words:  # `make_payment` pays, but `cancel_order` orders nothing.
        acts |= acts_in(name)
    kind: Literal["read", "write", "anything", "unclear"]
    if effect == "read":
        kind = "read"
    elif _ANYTHING_STEMS.intersection(words) and _is_general(words, reads):
        kind = "anything"
    elif effect is None and name.startswith("transfer_to_") and "human" not in words:
        kind = "unclear"  # An agent whose handoff fails may well answer by itself.
    else:
        kind = effect or ("read" if reads else "write" if verbs else "unclear")
    return Ability(kind, acts, frozenset(words))


def _is_general(words: list[str], reads: bool) -> bool:
    """`run_sql` and `sql_query` are general, and `create_task` and `get_zip_code` are not."""
    return not any(w in _NAMED for w in words) and (not reads or stem("query") in words)
