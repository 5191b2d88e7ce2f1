"""The parts of a sentence that assert nothing: questions, offers and suggestions to the user."""

from surefoot.quantities.text import pattern

_CLAUSE = r"(?:^|(?<=[,;:(，—])|(?<=\ -))[\ *_]{0,4}(?:(?:and|or|but|so|also|please)\ ){0,2}"
_LOOKING = r"(?:try|search|look|check|consult|ask|compare)"
_HELPING = r"(?:find|fetch|convert|calculate|explain|summari[sz]e|help|show|list|break|dig)"
_NON_ASSERTION = pattern(
    rf"""{_CLAUSE}
    (?: (?: (?:would|shall|should|do|does|can|could|may|is|are|will|what|which|when|where|how
              |want|need|anything)\b | 是否 | 要不要 | 需不?需?要 | 请问 | [你您][想要需] )
        (?=.*\?\W*$)
      | [^,;:，?]*[吗呢]\?
      | try\b | let\ me\ know\ (?:if|whether|which)\b | feel\ free\b | tell\ me\ (?:if|whether)\b
      | if\ you(?:'d|\ would)?\ (?:like|want|prefer|need)\b[^,]*,?\ (?:i|just|let)\b
      | (?:i|you)\ (?:can|could|might|may)\ (?:also\ |want\ to\ )?{_LOOKING}\b
      | i\ (?:can|could)\ (?:also\ )?{_HELPING}\b
      | i(?:'d|\ would)?\ (?:suggest|recommend)\ {_LOOKING}ing\b
      | (?:[我你您]?[也还]?可以|建议|不妨)[你您]?(?:[再帮为][你您]?)?
        (?:试|尝试|搜|查[询看找阅一]|咨询|对比|换算|计算)
      | 试试 | 如果?[你您]?(?:需要?|想)[^，]*(?=，(?:我|请告诉|可以告诉)) )"""
)
_REASON = pattern(
    r"""\b(?:because|since)\b | ,\ (?:which|who|where|as|it)\b
    | [;—] | :\ (?!") | 因为 | ，[它其]"""
)


def find_non_assertion(sentence: str) -> range:
    """Return the span of a lower-case sentence that asks, offers or suggests something.

    The span ends where a reason begins, as at "because", since a reason does assert something.
    """
    opening = _NON_ASSERTION.search(sentence)
    if not opening:
        return range(0)
    reason = _REASON.search(sentence, opening.end())
    return range(opening.start(), reason.start() if reason else len(sentence))
