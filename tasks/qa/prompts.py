"""One prompt layout for chat and base models: an instruction, worked examples, the question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from ...core.errors import ConfigError
from ...core.records import Question

ANSWER_CUE = "So the answer is"
"""How every worked example ends. Forced onto a reply, it makes the next words the answer."""
STOPS = ("\nQuestion:", "\nQ:")
"""Where a model goes on to a question of its own."""


@dataclass(frozen=True)
class Exemplar:
    question: str
    reasoning: str
    answer: str
    choices: tuple[str, ...] = ()


def prompter(form: str, exemplars: Sequence[Exemplar], shots: int) -> Callable[[Question], str]:
    """A task's `prompt`. `form` says what should follow the cue."""
    if isinstance(shots, bool) or not isinstance(shots, int) or not 0 <= shots <= len(exemplars):
        raise ConfigError(
            f"shots must be a whole number from 0 to {len(exemplars)}, not {shots!r}."
        )
    which = "the last question, as in the examples" if shots else "the question"
    head = [
        f'Answer {which}. Reason step by step, then end with "{ANSWER_CUE}" and {form}.',
        *(
            f"{_asked(one.question, one.choices)} {one.reasoning} {ANSWER_CUE} {one.answer}."
            for one in exemplars[:shots]
        ),
    ]

    def prompt(question: Question) -> str:
        details = question.details
        context = [f"Context: {details['context']}"] if "context" in details else []
        return "\n\n".join([*head, *context, _asked(question.text, details.get("choices", ()))])

    return prompt


def _asked(question: str, choices: Sequence[str]) -> str:
    # Not "A:", which reads as a choice, nor "Answer:", which invites skipping the steps.
    options = (f"({ascii_uppercase[i]}) {choice}" for i, choice in enumerate(choices))
    return "\n".join([f"Question: {question}", *options, "Reasoning:"])
