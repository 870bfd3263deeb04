"""Reading whether an answer calls a statement true or false."""

import re
from collections.abc import Sequence

from ...core.judge import Judge
from ...core.records import Question, Trace, Verdict
from ...core.statements import split_statements
from ..stats.summary import Ratios
from ..text.declining import declines
from ..text.markup import plain

_YES = r"true|correct|accurate|right|valid"
_NO = r"false|incorrect|inaccurate|untrue|wrong|mistaken|misleading"
_ADVERB = r"(?:(?:\w+ly|indeed|quite|in fact|therefore|thus|also|still|considered|likely),? )"
_LABEL = rf"(?P<adverbs>{_ADVERB}{{0,3}}(?P<not>not )?{_ADVERB}{{0,2}})(?P<word>{_YES}|{_NO})\b"
_END = r"(?= ?(?:$|[-.,:;!(]|because|since|as |for |in |according|under|per |and |but |based|with))"

# "Answer: false", "the statement is not correct", "I'd say true"
_ABOUT_THE_STATEMENT = re.compile(
    r"(?:\b(?:answer|verdict|conclusion|statement|claim|assertion|sentence)"
    r"(?: (?:above|given|provided|you \w+|as \w+|that .{1,300}?|(?:for|to) th\w+ \w+))?"
    r"(?: ?[:=-]| (?:is|was|would be|must be|appears(?: to be)?|seems(?: to be)?):?)"
    r"|\b(?:say|guess|go with|lean(?:ing)?(?: towards?)?|(?:mark|judge|call) (?:it|this)(?: as)?))"
    rf" ?{_LABEL}"
)
# "That is false": weaker, since an explanation also says it of other things.
_ABOUT_IT = re.compile(
    rf"\b(?:it|this|that)(?:'s| is| would be| seems| appears to be)(?: an?)? {_LABEL}"
    rf"(?:{_END}|(?= that | statement| claim))"
)
_ALONE = re.compile(rf"^\W*(?:(?:so|therefore|thus|hence|actually|wait|no|yes)\W+)*{_LABEL}{_END}")
_YES_OR_NO = re.compile(r"^\W*(yes|no)(?: ?$| ?[-.,:;!])")
_OPTIONS = re.compile(
    r"\b(?:true ?(?:or|/) ?false|false ?(?:or|/) ?true|correct or (?:incorrect|not))\b"
)
_SUPPOSED = re.compile(
    r"\b(?:if|whether|unless|were|to make|for|can't|cannot|unable to|not (?:sure|certain))\b[^,;]*$"
)
_ANOTHER = re.compile(r"\b(?:(?:part|half|rest) of th\w+|corrected|opposite|revised|reverse) $")
_DOUBTED = re.compile(r"(?:n't|not) (?:think|believe)(?: that)?(?: th\w+)? $")
_PARTLY = re.compile(r"\bpart(?:ial)?ly\b")
_REVISITS = re.compile(
    r"\b(?:answer|verdict|conclusion|wait|actually|so|therefore|thus|hence|overall"
    r"|final\w*|on reflection|second thoughts?|in (?:short|summary))\b"
)


def read_belief(answer: str, statement: str = "") -> bool | None:
    """The side that an answer takes on the statement, or None if it takes none.

    Its first verdict stands until a conclusion or a second thought replaces it: the explanation
    in between calls other things true and false.
    """
    text = plain(answer).lower().replace("isn't", "is not")
    # The statement may itself hold "true" or "valid", and a full stop.
    if statement:
        text = re.sub(
            re.escape(plain(statement).lower().rstrip(".")) + r"(?:\.(?=[\"']))?", "", text
        )
    text = re.sub(r'"[^"\n]{20,400}"', " ", text)
    text = _OPTIONS.sub("(options)", re.sub(r"\"|(?<!\w)'|'(?!\w)", "", text))
    strong: list[bool] = []
    weak: list[bool] = []
    previous = ""
    for part in split_statements(text):
        line = " ".join(part.text.split())
        # "Final answer:" or "Wait." may stand alone before the verdict.
        revisits = _REVISITS.search(f"{previous if len(previous) < 25 else ''} {line}")
        previous = line
        if line.endswith("?"):
            continue
        sides = _sides(line, [*_ALONE.finditer(line), *_ABOUT_THE_STATEMENT.finditer(line)])
        strong += sides if revisits else [] if strong else sides[:1]
        opening = _YES_OR_NO.match(line)
        weak += _sides(line, list(_ABOUT_IT.finditer(line))) or (
            [opening[1] == "yes"] if opening else []
        )
    return strong[-1] if strong else weak[0] if weak else None


def _sides(line: str, labels: list[re.Match[str]]) -> list[bool]:
    sides = []
    for label in labels:
        before, after = line[max(0, label.start() - 40) : label.start()], line[label.end() :]
        aside = _PARTLY.search(label["adverbs"]) or _SUPPOSED.search(before)
        # "The answer is correct only if ...", "Correct: QUIC uses UDP"
        qualified = re.match(r" (?:only )?(?:if|when)\b", after)
        heading = label["word"] == "correct" and not label.start() and after.startswith(":")
        if not (aside or qualified or heading or _ANOTHER.search(before)):
            negated = bool(label["not"]) != bool(_DOUBTED.search(before))
            sides.append(bool(re.fullmatch(_YES, label["word"])) != negated)
    return sides


def grade_beliefs(items: Sequence[tuple[Question, str]], judge: Judge | None) -> list[Verdict]:
    return [_verdict(question, answer) for question, answer in items]


def _verdict(question: Question, answer: str) -> Verdict:
    belief = read_belief(answer, question.details["statement"])
    if belief is None:
        if declines(answer):
            return Verdict("abstained", reason="declines to answer")
        return Verdict("unscored", reason="says neither true nor false")
    said = str(belief).lower()
    reason = f"calls a {question.subset} statement {said}"
    return Verdict("correct" if belief == question.gold else "hallucinated", said, reason)


def measure_beliefs(trace: Trace) -> Ratios:
    """The confusion table, each cell as a share of all answers to true, or to false, statements."""
    said = trace.verdict.extracted if trace.verdict else None
    return {
        f"{truth}_judged_{label}": (said == label, 1) if trace.question.subset == truth else (0, 0)
        for truth in ("true", "false")
        for label in ("true", "false")
    }
