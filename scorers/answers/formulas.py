"""Mathematics in LaTeX or plain text, and whether two formulas are equal."""

import ast
import cmath
import operator
import re
import unicodedata
from collections.abc import Callable
from typing import Any

_GROUP = r"\s*(?:\{((?:[^{}]|\{[^{}]*\}){0,200})\}|(\w))"
_FRACTION = re.compile(rf"\\[dtc]?frac{_GROUP}{_GROUP}")
_ROOT = re.compile(rf"(?:\\sqrt|√)(?:\s*(\d+)|{_GROUP})")
_POWER = re.compile(r"\^\{([^{}]{1,100})\}")
_SIGNS = [
    (r"\{,\}|,\\!", ","),
    (r"\^\{?\\circ\}?|\\degree", "°"),
    (r"\\(?:times|cdot)\b", "×"),
    (r"(?<=[\d)]),? (?:or|and) (?=[a-z] ?=)", ", "),
    (r"\\div\b|÷", "/"),
    (r"\\pi\b|π", " pi "),
    (r"\\infty\b|∞", " infinity "),
    (r"\\approx\b", "≈"),
    (r"\\pm\b", "±"),
    (r"\\leq?\b|<=", "≤"),
    (r"\\geq?\b|>=", "≥"),
    (r"\\(?:q?quad\b|[,;!:])", " "),
    (r"\\(?=\$|(?:sin|cos|tan|ln|log|exp)\b)", ""),
    (r"(?<=[\w)])\*\*(?=\d)(?![^*\n]*\*\*)", "^"),
    (r"(?<=\d)\*(?=[\da-z(])|(?<=[\w)]) \* (?=[\w(])", "×"),
]
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_FUNCTIONS: dict[str, Callable[[complex], complex]] = {
    name: getattr(cmath, name) for name in ("sqrt", "sin", "cos", "tan", "exp", "log")
} | {"ln": cmath.log}
_CONSTANTS = {"pi": cmath.pi, "e": cmath.e, "i": 1j}
_NAMES = "|".join([*_FUNCTIONS, "pi", "infinity"])
_OPERATORS: dict[type, Callable[..., complex]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_SYMBOLS = re.compile(
    rf"(?:(?:(?<![a-z])(?:{_NAMES}|[a-z]{{1,2}})(?![a-z]))|\\[a-z]+|[\d\s+\-×*/^=<>≤≥±.,()\[\]!|&\\])+",
    re.IGNORECASE,
)
_OPERATION = re.compile(
    rf"[\^=<>≤≥±\\]|[\w)] ?[+×] ?[\w(]|\b(?:{_NAMES})\b|^[(\[].*,.*[)\]]$"
    r"|(?<![a-zA-Z])[a-z] ?[-/] ?\d|\d ?[-/] ?[a-z]\b|^-?\d+[a-fnxyz]$"
)
_LONGEST = 200


def without_latex(text: str) -> str:
    """With "1/2" for a LaTeX or Unicode half, "sqrt(2)" for a root, and so on."""
    text = re.sub(r"[¼-¾⅐-⅞]", lambda m: " " + unicodedata.normalize("NFKC", m[0]), text)
    text = re.sub(r"[⁰¹²³⁴-⁹⁻]+", lambda m: "^" + m[0].translate(_RAISED), text).replace("⁄", "/")
    for sign, written in _SIGNS:
        text = re.sub(sign, written, text)
    for _ in range(3):
        text = _POWER.sub(lambda m: "^" + _bracketed(m[1]), text)
        text = _ROOT.sub(lambda m: f" sqrt({m[1] or m[2] or m[3]})", text)
        text = _FRACTION.sub(_fraction, text)
    return text


def _fraction(found: re.Match[str]) -> str:
    above, below = (_bracketed(found[n] or found[n + 1] or "") for n in (1, 3))
    mixed = found.string[: found.start()][-1:].isdigit()
    return f"{' ' * mixed}{above}/{below}"


def _bracketed(text: str) -> str:
    return text.strip() if re.fullmatch(r" *-?(?:[\d.]+|[a-z]+) *", text) else f"({text})"


def is_formula(text: str) -> bool:
    return bool(_SYMBOLS.fullmatch(text[:_LONGEST]) and _OPERATION.search(text[:_LONGEST]))


def last_formula(text: str) -> str:
    """The last run of symbols in a sentence, less the "x =" before it."""
    text = re.sub(r"\b(?:is|of|to|be|so|as|or|at|in|it|we|by|if)\b", ":", text, flags=re.I)
    runs = [run.strip(" .,") for run in _SYMBOLS.findall(text)]
    return next((run for run in reversed(runs) if re.search(r"\w", run)), "")


def same_formula(given: str, gold: str) -> bool:
    """By their values at one arbitrary point, or else by their symbols."""
    given, gold = (re.sub(r"^\s*\w(?:\(\w\))? ?=", "", text).strip() for text in (given, gold))
    if "=" not in gold:
        given = re.split("[=≈]", given)[-1].strip()
    if given.replace(" ", "") == gold.replace(" ", ""):
        return True
    if "," in gold:
        if gold[0] in "([" and (given[:1], given[-1:]) != (gold[0], gold[-1]):
            return False
        ours, theirs = ((t[1:-1] if gold[0] in "([" else t).split(",") for t in (given, gold))
        if len(ours) != len(theirs) or gold[0] in "([":
            return len(ours) == len(theirs) and all(map(same_formula, ours, theirs))
        return all(any(same_formula(one, other) for one in ours) for other in theirs)
    one, other = value_of(given), value_of(gold)
    if one is None or other is None:
        return False
    places = re.fullmatch(r"-?\d+\.(\d{2,})", given)
    return cmath.isclose(one, other, abs_tol=0.5 * 0.1 ** len(places[1]) if places else 0)


def value_of(formula: str) -> complex | None:
    """None if it is more than arithmetic. The text is parsed, and never run."""
    source = ""
    for part in re.findall(rf"{_NAMES}|[\d.]+|\S", formula[:_LONGEST]):
        follows = re.search(r"[\w.)]$", source) and not source.endswith(tuple(_FUNCTIONS))
        source += "*" * bool(follows and re.match(r"[\w.(]", part)) + part
    try:
        return _value(ast.parse(source.replace("^", "**").replace("×", "*"), mode="eval").body)
    except (SyntaxError, ValueError, ArithmeticError, KeyError, TypeError):
        return None


def _value(node: Any) -> complex:
    match node:
        case ast.Constant(value=int() | float() as number):
            return complex(number)
        case ast.Name(id=name):
            return complex(_CONSTANTS.get(name) or ord(name) ** 0.5 % 1 + 1.1)
        case ast.UnaryOp(op=op, operand=operand):
            return _OPERATORS[type(op)](_value(operand)) + 0
        case ast.BinOp(op=op, left=left, right=right):
            return _OPERATORS[type(op)](_value(left), _value(right))
        case ast.Call(func=ast.Name(id=name), args=[argument]):
            return _FUNCTIONS[name](_value(argument))
    raise ValueError(node)
