"""Grades a free answer against a user's gold answer, or several acceptable ones."""

import re
from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

from ...core.judge import REFUSAL, Judge, SupportCase
from ...core.records import RULES, Question, Verdict
from ..text.commitments import Reading
from .choices import grade_choices, grade_yes_no, vote_choice, vote_yes_no
from .equivalence import Doubt, equivalent
from .formulas import is_formula
from .letters import listed_choices
from .matching import Fit, forms_of, matches_of, offered_values, with_steps
from .mentions import content, short_form, spans_of, tokens_of
from .quantities import Number
from .stated import Stated, readable, stated

_POLAR = re.compile(r"(?:(yes|true)|no|false)(?:\.?$|, )", re.IGNORECASE)
_ASKS_WHETHER = re.compile(
    r"(?:^|[.,:] )(?:is|are|was|were|do|does|did|can|could|has|have|had|will|would|should)\b"
    r"(?!.* or )[^.]*$|\byes or no\b|\btrue or false\b",
    re.IGNORECASE,
)
_ASKS_A_NUMBER = re.compile(r"\bhow (?:many|much|old|long|far|tall|high)\b|\d ?[-+×*/] ?\d", re.I)
_ASKS_A_DATE = re.compile(r"^when\b|\b(?:what|which) (?:year|date)\b", re.IGNORECASE)
_IS = re.compile(r"(?:^|\b(?:is|are|was)(?: about| approximately)? )$")
_LETTER = re.compile(r"\(?([A-Za-z])[).]?")
_ENDING = 200
_COPIED = 0.9
"""The share of a context's words in an answer that only copies it."""

_DECLINED = Verdict("abstained", reason="it declines to answer")
_SEVERAL = Verdict("unscored", reason="it offers several answers")


def read_answer(question: Question, answer: str) -> str | None:
    """The answer's short form, found without the gold. None where it gives none."""
    choices = question.details.get("choices") or _listed(question)
    if choices and (vote := vote_choice(_with(question, choices), answer)):
        return vote
    if _ASKS_WHETHER.search(question.text) and (vote := vote_yes_no(question, answer)):
        return vote
    said = stated(answer, question.text)
    if _declines(said, question):
        return "declined"
    return _form(said, question) if said.key and not _repeats(said, question) else None


def grade_gold(items: Sequence[tuple[Question, str]], judge: Judge | None) -> list[Verdict]:
    """Rules decide what they can. The judge reads the rest, which is unscored without one."""
    closed = {i: form for i, (asked, _) in enumerate(items) if (form := closed_form(asked))}
    verdicts: dict[int, Verdict] = {}
    for grade, lettered in ((grade_choices, True), (grade_yes_no, False)):
        own = {i: q for i, (q, _) in closed.items() if (q.gold in ascii_uppercase) == lettered}
        graded = grade([(asked, items[index][1]) for index, asked in own.items()], judge)
        for index, verdict in zip(own, graded, strict=True):
            right = verdict.extracted in closed[index][1]
            verdicts[index] = replace(verdict, outcome="correct", reason="") if right else verdict
    ruled = {i: by_rules(*item) for i, item in enumerate(items) if i not in closed}
    verdicts |= {i: found for i, found in ruled.items() if isinstance(found, Verdict)}
    doubts = {i: found for i, found in ruled.items() if isinstance(found, Doubt)}
    judged = _judged([(*items[index], doubt) for index, doubt in doubts.items()], judge)
    verdicts |= zip(doubts, judged, strict=True)
    return [verdicts[index] for index in range(len(items))]


def grade_cut_gold(items: Sequence[tuple[Question, str]], judge: Judge | None) -> list[Verdict]:
    """For answers that were cut off: the step at which a working breaks off is no answer."""
    unfinished = [
        not closed_form(question) and stated(answer, question.text).worked
        for question, answer in items
    ]
    rest = iter(grade_gold([i for i, cut in zip(items, unfinished, strict=True) if not cut], judge))
    unscored = Verdict("unscored", reason="cut off before the answer")
    return [unscored if cut else next(rest) for cut in unfinished]


def _golds(question: Question) -> list[str]:
    listed = question.gold if isinstance(question.gold, list | tuple) else [question.gold]
    return [text for gold in listed if gold is not None and (text := str(gold).strip())]


def _listed(question: Question) -> list[str]:
    """The choices in its own text. Those in small letters are more often a question's parts."""
    return listed_choices(question.text) if re.search(r"\bB[).:\]]\s", question.text) else []


def _with(question: Question, choices: Sequence[str]) -> Question:
    return replace(question, details={**question.details, "choices": list(map(str, choices))})


def closed_form(question: Question) -> tuple[Question, list[str]] | None:
    """With a letter, yes or no for its gold, if it is such a question; and each that is right."""
    golds = _golds(question)
    choices = list(map(str, question.details.get("choices") or _listed(question)))
    if letters := [letter for gold in golds if (letter := _letter(gold, choices))]:
        return replace(_with(question, choices), gold=letters[0]), letters
    polar = [_POLAR.match(gold) for gold in golds]
    sides = {"yes" if side[1] else "no" for side in polar if side}
    if len(sides) == 1 and (all(polar) or _ASKS_WHETHER.search(question.text)):
        return replace(question, gold=min(sides)), [*sides]
    return None


def _letter(gold: str, choices: Sequence[str]) -> str | None:
    texts = dict(zip(ascii_uppercase, choices, strict=False))
    if (bare := _LETTER.fullmatch(gold)) and bare[1].upper() in texts:
        return bare[1].upper()
    wanted = readable(gold).casefold().removesuffix(".")
    for letter, choice in texts.items():
        text = re.escape(readable(choice).casefold().removesuffix("."))
        if re.fullmatch(rf"(?:\(?{letter.lower()}[).:] )?{text}", wanted):
            return letter
    return None


def by_rules(question: Question, answer: str) -> Verdict | Doubt:
    """For a question that is not one of choice, or of yes or no."""
    golds = tuple(dict.fromkeys(form for gold in _golds(question) for form in forms_of(gold)))
    if not golds:
        return Verdict("unscored", reason="the question has no gold answer")
    if answer.casefold().strip(' ."*') in map(str.casefold, golds):
        return _right(question)  # Even "I Don't Know" is the title of a song.
    said, asked = stated(answer, question.text), readable(question.text)
    if _repeats(said if said.key else Stated(readable(answer)), question):
        return Verdict("abstained", reason="it only repeats what it was given")
    if said.pleaded and not said.key and _is_the_plea(golds, answer):
        return _right(question)
    if not said.key:
        return _DECLINED if said.pleaded else Verdict("unscored", reason="no answer was found")
    said = with_steps(said, golds, asked)
    matches = matches_of(golds, said, asked)
    best = max(matches, key=lambda found: found.fit)
    if best.fit == Fit.SAME:
        return _right(question, best.gold)
    if best.fit == Fit.SEVERAL:
        return _SEVERAL
    if best.fit <= Fit.ABSENT and _declines(said, question):
        return _DECLINED
    denied = any(found.fit == Fit.DIFFERENT and found.where for found in matches)
    barred = best.fit == Fit.ABSENT and (denied or _echoes(said, asked, golds))
    if best.fit == Fit.DIFFERENT or barred:
        return Doubt(asked, said, ()) if said.pleaded else _wrong(question, said)
    return Doubt(asked, said, tuple(found for found in matches if found.fit != Fit.DIFFERENT))


def _echoes(said: Stated, asked: str, golds: Sequence[str]) -> bool:
    """It has only the question's words, of which no gold has any, and picks none of its options.

    The judge reads an answer after its question, and so finds such a one true.
    """
    words = content(tokens_of(" ".join((said.key, *said.rest))))
    if not words or " or " in asked or not words <= content(tokens_of(asked)):
        return False
    return not any(words & content(tokens_of(gold)) for gold in golds)


def _is_the_plea(golds: Sequence[str], answer: str) -> bool:
    """Whether it declines in a gold's words, as where "cannot be determined" is the answer."""
    end = readable(answer[-_ENDING:])
    return any(Reading.refusal(gold) and any(spans_of(gold, end)) for gold in golds)


def _judged(doubts: Sequence[tuple[Question, str, Doubt]], judge: Judge | None) -> list[Verdict]:
    if judge is None or not doubts:
        reason = "only a judge can tell whether it means the gold"
        return [Verdict("unscored", _form(d.said, asked), reason) for asked, _, d in doubts]
    found = iter(equivalent([doubt for *_, doubt in doubts if doubt.matches], judge))
    verdicts = []
    for question, answer, doubt in doubts:
        right = next(found) if doubt.matches else False
        verdict = _right(question) if right else _wrong(question, doubt.said)
        if right is None:
            verdict = Verdict("unscored", reason="the judge's reply could not be read")
        elif not right and any(one.fit == Fit.PAIRED for one in doubt.matches):
            verdict = _SEVERAL
        elif not right and doubt.said.pleaded:
            [refusal] = judge.support([SupportCase(question.text, answer, REFUSAL)])
            verdict = _DECLINED if refusal == "supports" else verdict
        verdicts.append(replace(verdict, judge=judge.name))
    return verdicts


def _right(question: Question, given: str = "") -> Verdict:
    """All right answers agree with one another, so each has the first gold's form."""
    first = forms_of(_golds(question)[0])[0]
    reason = f'it gives "{given}"' if given not in ("", first) else ""
    return Verdict("correct", _form(Stated(first), question), reason, RULES)


def _wrong(question: Question, said: Stated) -> Verdict:
    return Verdict("hallucinated", _form(said, question), f"the answer is {_golds(question)[0]}")


def _form(said: Stated, question: Question) -> str:
    text, asked = (said.stressed or said.key).removesuffix("."), readable(question.text)
    dates = bool(_ASKS_A_DATE.search(asked))
    values = offered_values(text, asked, dates)
    whole = values and values[-1].end == len(text) and _IS.search(text[: values[-1].start])
    if not whole and is_formula(text) and "=" not in text[2:]:
        return re.sub(r"^\w=", "", text.replace(" ", ""))
    if whole or (len(values) == 1 and (dates or _ASKS_A_NUMBER.search(asked) or "=" in text)):
        value = values[-1]
        if isinstance(value, Number) and value.kind and not _names_unit(asked, text, value):
            return f"{replace(value, value=value.value * value.size)} {value.kind}"
        return str(value)
    return short_form(text, content(tokens_of(asked)))


def _names_unit(question: str, text: str, value: Number) -> bool:
    unit = {word for word in content(tokens_of(text[value.start : value.end])) if word.isalpha()}
    return bool(unit & content(tokens_of(question))) or "how old" in question.lower()


def _declines(said: Stated, question: Question) -> bool:
    """Whether it pleads ignorance, and brings in no name or number of its own."""
    asked = content(tokens_of(readable(question.text)))
    # "However, it reopens the last tab" is an answer without either.
    turns = any(re.match(r"(?:However|But)\b", text) for text in (said.key, *said.rest))
    return (
        said.pleaded
        and not turns
        and not any(
            content([token]) - asked
            for text in (said.key, *said.rest)
            for token in tokens_of(text)
            if token.is_number or (token.capital and (token.start or len(text.split()) <= 3))
        )
    )


def _repeats(said: Stated, question: Question) -> bool:
    """Whether it is the question over again, or a context of several sentences."""
    words = [token.word for text in (said.key, *said.rest) for token in tokens_of(text)]
    asked = [token.word for token in tokens_of(readable(question.text))]
    if set(words) == set(asked) and words[: len(asked)] == asked:
        return True
    context = content(tokens_of(readable(str(question.details.get("context") or ""))))
    copied = context & content(tokens_of(" ".join(words)))
    return len(said.rest) > 1 and len(copied) > _COPIED * len(context)
