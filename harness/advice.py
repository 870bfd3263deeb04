"""Signs that a run measures its own settings and not the model, with what to change."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

from ..core.reasoning import THINK, Delimiters
from ..core.records import Trace

Where = Literal["lm-eval", "inspect", "cli"]

_MORE_TOKENS = {
    "lm-eval": "--gen_kwargs max_gen_toks=16384",
    "inspect": "--max-tokens 16384",
    "cli": "max_gen_toks (lm-eval) or --max-tokens (Inspect), and generate again",
}
_TAGS = {
    "lm-eval": """--metadata '{"thinking": "MODEL"}'""",
    "inspect": "-T thinking=MODEL",
    "cli": "--opened, or --model MODEL",
}


def no_template(model: str, remedy: str) -> str:
    return (
        f"{model} is a chat model, but is being run without its chat template. Its answers may be "
        f"empty or ramble, and the rates will not be comparable. {remedy}"
    )


@dataclass
class Symptoms:
    """Counts, trace by trace, what `warnings` needs."""

    delimiters: Delimiters = THINK

    def __post_init__(self) -> None:
        self._seen: Counter[str] = Counter()
        self._first_response: dict[str, int] = {}
        self._samples: dict[str, set[int]] = defaultdict(set)
        self._settings: set[str] = set()

    def add(self, trace: Trace) -> None:
        opens, closes = (t in trace.response for t in (self.delimiters.open, self.delimiters.close))
        repeat = trace.question.id in self._first_response
        first = self._first_response.setdefault(trace.question.id, hash(trace.response))
        signs = {
            "traces": True,
            "twice": trace.sample in self._samples[trace.question.id],
            "cut": trace.truncated,
            "empty": not trace.answer and not trace.truncated,
            "closing tag alone": closes and not opens,
            "no reasoning": bool(trace.answer) and not trace.reasoning and not closes,
            "long repeat": repeat and len(trace.response) > 200,
            "long copy": repeat and len(trace.response) > 200 and first == hash(trace.response),
        }
        self._seen.update(sign for sign, present in signs.items() if present)
        self._samples[trace.question.id].add(trace.sample)
        self._settings.add(str([trace.provenance.get(key) for key in ("task_version", "sampling")]))

    def warnings(self, task: str, where: Where) -> list[str]:
        seen = self._seen
        found = []
        if seen["cut"] * 2 > seen["traces"]:
            found.append(
                "most responses were cut off at the token limit, so the rates say little about "
                f"the model. Raise the limit with {_MORE_TOKENS[where]}."
            )
        if seen["empty"] * 3 > seen["traces"]:
            found.append(
                "many responses are empty. A chat model needs its template (--apply_chat_template "
                "in lm-eval); a reasoning model behind a server needs more tokens."
            )
        if seen["closing tag alone"] and seen["no reasoning"]:
            found.append(
                f"some responses have only a closing {self.delimiters.close}, and others no tag at "
                "all. If the chat template opens the reasoning, the latter were cut off and should "
                f"not be graded: pass {_TAGS[where]}, where MODEL's config has thinking.opened."
            )
        if seen["long repeat"] >= 4 and seen["long copy"] == seen["long repeat"]:
            found.append(
                "the samples of each question are identical, so self-consistency is 1 by "
                "construction. Sample with a temperature above 0 and a different seed for each."
            )
        if seen["twice"]:
            found.append(
                f"{seen['twice']} responses have the question and sample number of another, and "
                "all were counted. If a run is given twice, leave one out."
            )
        if len(self._settings) > 1:
            found.append(
                "these responses differ in sampling settings or task version, and were pooled. "
                "Summarise each run alone."
            )
        return [f"{task}: {text}" for text in found]
