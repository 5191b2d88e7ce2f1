"""Intents that match by meaning. A match saves one model call, so any doubt is left to the model.

Models disagree on what a similarity means: two unrelated requests score 0.1 with one and 0.8 with
another. So we ask the model how it scores requests that are alike but not the same, and a message
has to be at least halfway from that score to a perfect one.
"""

import logging
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from langchain_core.messages import BaseMessage

from surefoot.common.concurrency import Runner
from surefoot.supervisor.embedder import Embedder, Vector, similarity
from surefoot.supervisor.roster import Roster, normalized
from surefoot.supervisor.routing import Routing
from surefoot.supervisor.wording import bare, qualifiers

logger = logging.getLogger(__name__)

LONGEST_MESSAGE = 200
MOST_PHRASES = 2000
_INDISTINGUISHABLE = 0.999
_NONSENSE = "qzxv jwkq"

_NEAR_MISSES = {
    "LATIN": [
        ("open a savings account", "close a savings account"),
        ("play some music", "buy some music"),
        ("send the invoice", "where is the invoice?"),
        ("schedule a meeting", "reschedule a meeting"),
        ("print my ticket", "change my ticket"),
        ("order a pizza", "how long until my pizza comes?"),
        ("set an alarm", "delete an alarm"),
        ("renew my passport", "renew my licence"),
        ("show my photos", "share my photos"),
        ("pay the electricity bill", "my electricity bill is too high"),
        ("add a user", "add a user group"),
        ("weather today", "weather tomorrow"),
        ("report a bug", "fix a bug"),
        ("rent a car", "return a rental car"),
        ("install the app", "update the app"),
        ("apply for a loan", "status of my loan application"),
    ],
    "CJK": [
        ("开通储蓄账户", "注销储蓄账户"),
        ("播放音乐", "购买音乐"),
        ("寄送发票", "发票在哪里"),
        ("安排会议", "推迟会议"),
        ("打印车票", "改签车票"),
        ("设置闹钟", "删除闹钟"),
        ("更换护照", "更换驾照"),
        ("查看照片", "分享照片"),
        ("缴纳电费", "电费太贵"),
        ("今天天气", "明天天气"),
        ("安装软件", "升级软件"),
        ("申请贷款", "贷款申请进度"),
    ],
}


@dataclass(frozen=True)
class _Phrase:
    text: str
    bare: str
    script: str
    routing: Routing


class Meanings:
    """A team's phrases. `threshold` is the least similarity, in place of the calibrated one."""

    def __init__(self, roster: Roster, embedder: Embedder, threshold: float | None = None) -> None:
        self._embedder, self._threshold = embedder, threshold
        self._phrases: dict[frozenset[str], list[_Phrase]] = defaultdict(list)
        self._vectors: dict[str, Vector] = {}
        self._rooms: dict[str, float] = {}
        """By phrase, how far the model's usual score for a near miss is from a perfect score."""
        if len(roster.intents) > MOST_PHRASES:
            logger.warning("A team with over %d phrases matches none by meaning.", MOST_PHRASES)
            return
        for member, intent, text in roster.intents.values():
            routing = Routing(member, "intent", intent.reply)
            phrase = _Phrase(text, bare(text) or text, _script(text), routing)
            self._phrases[qualifiers(text)].append(phrase)

    def may_match(self, question: BaseMessage) -> bool:
        """Whether it is worth a request to the embeddings model."""
        text = question.text
        if len(text) > LONGEST_MESSAGE or not normalized(text):
            return False
        is_text = all(block["type"] == "text" for block in question.content_blocks)
        return is_text and qualifiers(text) in self._phrases

    async def route(self, runner: Runner, question: BaseMessage) -> Routing | None:
        if not self.may_match(question):
            return None
        return await self._embedder.attempt(runner, lambda: self._match(question.text))

    def _match(self, message: str) -> Routing | None:
        if not self._vectors:
            self._prepare()
        request = bare(message) or message
        new = self._embedder.embed({message, request}.difference(self._vectors))

        def score(phrase: _Phrase) -> float:
            if normalized(request) == normalized(phrase.bare):
                return 1
            pairs = (message, phrase.text), (request, phrase.bare)
            scores = (
                similarity(new.get(a) or self._vectors[a], self._vectors[b]) for a, b in pairs
            )
            return min(max(scores), _INDISTINGUISHABLE)

        scored = [(score(phrase), phrase) for phrase in self._phrases[qualifiers(message)]]
        best, phrase = max(scored, key=lambda pair: pair[0])
        rival = max((s for s, other in scored if other.routing != phrase.routing), default=-1)
        room = self._rooms[phrase.text]
        is_close = best >= (self._threshold or 1 - room / 2)
        return phrase.routing if is_close and best - rival > max(room / 5, 0.01) else None

    def _prepare(self) -> None:
        phrases = [phrase for alike in self._phrases.values() for phrase in alike]
        scripts = {"LATIN", *(phrase.script for phrase in phrases)} & _NEAR_MISSES.keys()
        texts = {_NONSENSE, *(text for phrase in phrases for text in (phrase.text, phrase.bare))}
        texts.update(text for script in scripts for pair in _NEAR_MISSES[script] for text in pair)
        vectors = self._embedder.embed_once(sorted(texts))
        rooms = {script: _room(_NEAR_MISSES[script], vectors) for script in scripts}
        for phrase in phrases:
            if rooms["LATIN"]:
                self._rooms[phrase.text] = rooms.get(phrase.script, 0)
            else:  # it knows too few words for our pairs, so its scale has to come from the phrase
                unrelated = similarity(vectors[phrase.bare], vectors[_NONSENSE])
                self._rooms[phrase.text] = (1 - unrelated) / 5
        self._vectors = vectors


def _room(pairs: list[tuple[str, str]], vectors: dict[str, Vector]) -> float:
    """It is 0 if the model cannot read the texts, and so gives them one vector, or none."""
    scores = [similarity(vectors[a], vectors[b]) if any(vectors[a]) else 1 for a, b in pairs]
    return 1 - fmean(scores) if max(scores) < _INDISTINGUISHABLE else 0


def _script(text: str) -> str:
    """The script of a text, as Unicode names it. Latin letters may be mixed into any other."""
    letters = filter(str.isalpha, unicodedata.normalize("NFKC", text))
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in letters}
    return "+".join(sorted(scripts - {"LATIN"})) or "LATIN"
