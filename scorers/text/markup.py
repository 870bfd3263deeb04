"""Removes the Markdown, LaTeX and typographic decoration around what a model says."""

import re

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‘’‚′", "'")
    | dict.fromkeys("“”„«»", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00a0\u2002\u2003\u2009\u200a\u202f\u3000", " ")
    | {"：": ":", "，": ",", "（": "(", "）": ")", "。": "."}
)
_DECORATION = re.compile(
    r"""
      ^[ \t]{0,3}(?:\#{1,6}[ \t]|(?:>[ \t]?)+|```\w*)
    | (?<=\S)\]\((?:https?://|www\.|\#)[^\s()]{0,300}\)
    | \[(?=[^\[\]\n]{0,200}\S\]\((?:https?://|www\.|\#)[^\s()]{0,300}\))
    | </?(?:b|i|u|em|strong|code|span|p|sup|mark)>
    | \\(?:boxed|fbox|text\w{0,4}|math\w{2,4}|emph|underline|operatorname)\b
    | \\(?:left|right|displaystyle)\b | \\[()\[\]] | \\(?=[ ,;_*#%&.])
    | \*{2,} | \*(?![ \t]) | (?<=\S)\* | (?<!\w)_+ | (?<!_)_++(?!\w)
    | [`{}\u200b\ufeff\ufe0f] | \$(?!\d) | \$(?=\d[^$\s]{0,40}\$)
    """,
    re.MULTILINE | re.VERBOSE,
)
_STRUCK = re.compile(r"~~[^~\n]{1,300}~~")


def plain(text: str) -> str:
    """The text without decoration. Lines, bullets and table bars stay; struck-out text goes."""
    return _DECORATION.sub("", _STRUCK.sub("", text.translate(_TYPOGRAPHY)))


def blanked(text: str) -> str:
    """As `plain`, with spaces in the decoration's place, so that offsets still hold."""
    return _DECORATION.sub(_spaces, _STRUCK.sub(_spaces, text.translate(_TYPOGRAPHY)))


def _spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])
