from itertools import product

from cotaudit.core.visible import LINES, MESSAGE, visible


def test_control_characters_become_escapes():
    text = "a\x1b[2J\x00\t\n\x7f\x9b\u202e\u2066\u2028\ud800"
    assert visible(text) == r"a\x1b[2J\x00\x09\x0a\x7f\x9b\u202e\u2066\u2028\ud800"


def test_other_text_stays():
    text = "é 模型 👩\u200d🔬 [b] C:\\new\\m"
    assert visible(text) == text


def test_two_names_never_become_one():
    pieces = ("\\", "\x1b", "x1b", "x5c", "u202e", "\u202e")
    names = {"".join(parts) for n in range(5) for parts in product(pieces, repeat=n)}
    assert len(set(map(visible, names))) == len(names)


def test_a_message_may_quote_what_is_escaped_already():
    assert visible(f"{chr(27)!r}\n", MESSAGE) == r"'\x1b'\x0a"
    assert visible("a\r\nb", LINES) == "a\\x0d\nb"
