"""Text from a file, made safe to show."""

import logging
import re

_HIDDEN = (
    r"\x00-\x1f\x7f-\x9f"  # C0, DEL and C1
    r"\u061c\u200e\u200f\u202a-\u202e"  # direction
    r"\u200b\u2060-\u206f\ufeff\ufff9-\ufffb"  # no width, and the isolates of direction
    r"\u2028\u2029\ud800-\udfff"  # line breaks, and the halves of pairs, which UTF-8 cannot hold
)
# A backslash counts only where it would be read as the start of an escape.
_FALSE_START = r"\\(?=x[0-9a-f]{2}|u[0-9a-f]{4})"

MESSAGE = "\\"
"""To keep in a sentence, which may quote a value that is escaped already."""
LINES = "\\\n"
"""To keep in several lines of sentences."""


def visible(text: str, keep: str = "", also: str = "") -> str:
    r"""With control characters as escapes, such as `\x1b`: all but `keep`, and `also` these.

    With nothing kept, different texts stay different. So apply it once, where the text leaves.
    """
    escaped = f"[{_HIDDEN}{re.escape(also)}]|{_FALSE_START}"
    return re.sub(escaped, lambda found: c if (c := found[0]) in keep else _escape(c), text)


def metric_label(name: str) -> str:
    """For a framework's table. Inspect reads brackets as markup, and lm-eval splits at a comma."""
    return visible(name, also="[,")


def visible_record(record: logging.LogRecord) -> bool:
    """A filter for a logger or a handler, which lets every record pass."""
    record.msg, record.args = visible(record.getMessage(), MESSAGE), None
    return True


def _escape(character: str) -> str:
    code = ord(character)
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
