"""Finding links and e-mail addresses in an answer, and the same ones in the evidence."""

from dataclasses import dataclass
from urllib.parse import quote, unquote

from surefoot.quantities.text import HAN, blank, pattern
from surefoot.reliability.grounding.blocks import Block

# Chinese prose follows a link without a space, so Chinese is part of one only as a whole segment.
_REST = (
    rf"""(?: [^\s<>"'`()\[\]|\\*\u2000-\uffff] | (?<=[/=])[{HAN}]++ | \([!-'*-~]{{1,80}}\) )*+"""
)
# Without a scheme, only well-known endings tell a host from a file name.
_LINK = pattern(
    rf"""(?:https?://|\bwww\.){_REST}
    | (?<![\w.+-])[\w.+-]{{1,64}}@[a-z\d-]{{1,63}}(?:\.[a-z\d-]{{1,63}}){{1,8}}
    | (?<![\w.-])(?:[a-z\d-]{{1,63}}\.){{1,8}}(?:com|org|net|edu|gov|io|ai|dev|cn|uk|de)\b
      (?:/{_REST})?"""
)
_MAY_HAVE_LINK = pattern(r"[.:][^\s]")
_PREFIX = pattern(r"^(?:https?://)?(?:www\.)?")
_ENDS = pattern(r"""/?(?:[?\#,;]|[.:!]{0,3}(?:[^\w/.:%=&+~@-]|$))""")
_HOST_ENDS = pattern(r"(?![\w-]|\.\w)")
_CONTINUES = pattern(r"(?:[a-z\d_+-]|[a-z\d](?<!www)\.)$")


@dataclass(frozen=True)
class Link:
    """A link or an e-mail address in an answer."""

    text: str
    start: int

    def occurs_in(self, evidence: Block) -> bool:
        """Tell whether the evidence has this link, with any scheme or percent-encoding."""
        address = _PREFIX.sub("", self.text).partition("#")[0].partition("?utm_")[0].rstrip("/")
        encoded = quote(address, safe="/:?&=%@+,()", errors="replace").lower()
        forms = {address, unquote(address), encoded, address.replace("&", "&amp;")}
        return any(
            _occurs(form, text) for form in forms if form for text in evidence.passages(form)
        )


def take_links(text: str) -> tuple[list[Link], str]:
    """Find the links in lower-case text, and return the text with them blanked out."""
    if not _MAY_HAVE_LINK.search(text):
        return [], text
    links = [Link(match[0].rstrip(".,;:!?_"), match.start()) for match in _LINK.finditer(text)]
    return links, _LINK.sub(blank, text) if links else text


def _occurs(address: str, evidence: str) -> bool:
    is_site = "/" not in address and "@" not in address
    ends = _ENDS if "/" in address else _HOST_ENDS
    start = evidence.find(address)
    while start >= 0:
        end = start + len(address)
        before = evidence[max(0, start - 4) : start]
        is_parent_domain = is_site and before.endswith(".")
        if (is_parent_domain or not _CONTINUES.search(before)) and ends.match(evidence, end):
            return True
        start = evidence.find(address, end)
    return False
