"""The page as one HTML document, with its styles, its scripts and its records inside."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from surefoot.report_keeper.rendering.words import Language

_UPLOT = "uplot-1.6.32"
_STYLES = (f"{_UPLOT}/uPlot.min.css", "page.css")
_SCRIPTS = (f"{_UPLOT}/uPlot.iife.min.js", "words.js", "figures.js", "charts.js", "page.js")


def page_document(content: str | None, language: Language | None, *, served: bool = False) -> bytes:
    """Wrap `page_content` in the page. A served page without content asks for a key.

    Without a language, the page takes the browser's.
    """
    # Without a "<", no note can end the element that holds it, or start a comment in it.
    records = (content or "null").replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="{language or "en"}" data-language="{language or ""}"{" data-served" * served}>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{security_policy(served=served)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>Surefoot</title>
<link rel="icon" href="data:,">
<style>{_style()}</style>
</head>
<body>
<noscript>This page needs JavaScript. 此页面需要 JavaScript。</noscript>
<div id="page"></div>
<script id="records" type="application/json">{records}</script>
<script>{_script()}</script>
</body>
</html>
""".encode()


@cache
def security_policy(*, served: bool) -> str:
    """Allow the page's own style and script. A served page may also ask its server for records."""
    rules = [
        "default-src 'none'",
        f"script-src '{_digest(_script())}'",
        f"style-src '{_digest(_style())}'",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
        "require-trusted-types-for 'script'",
    ]
    return "; ".join(rules + ["connect-src 'self'"] * served)


@cache
def _style() -> str:
    return "\n".join(map(_asset, _STYLES))


@cache
def _script() -> str:
    licence = f"/* {_UPLOT}\n{_asset(f'{_UPLOT}/LICENSE')}*/"
    return "\n".join(['"use strict";', licence, *map(_asset, _SCRIPTS)])


def _asset(path: str) -> str:
    return (files(__package__) / "assets" / path).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
