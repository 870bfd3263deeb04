"""Signs that a run measures its own settings and not the model, with what to change."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from ...core.records import Trace
from ...core.records.labels import Disputes

Where = Literal["lm-eval", "inspect", "cli", "run"]

_MORE_TOKENS = {
    "lm-eval": "--gen_kwargs max_gen_toks=N",
    "inspect": "--max-tokens N",
    "cli": "--max-tokens (max_gen_toks in lm-eval), and generate again",
    "run": "--max-tokens N",
}


def no_template(model: str, remedy: str) -> str:
    return (
        f"{model} is a chat model, but is being run without its chat template. Its answers may be "
        f"empty or ramble, and the rates will not be comparable. {remedy}"
    )


def advice(traces: Iterable[Trace], where: Where, fewest: int = 1) -> Iterator[str]:
    """The warnings for each task that has at least `fewest` of the traces."""
    by_task: dict[str, Symptoms] = defaultdict(Symptoms)
    for trace in traces:
        by_task[trace.task].add(trace)
    for task, symptoms in by_task.items():
        if symptoms.seen["traces"] >= fewest:
            yield from symptoms.warnings(task, where)


class Symptoms:
    """Counts, trace by trace, what `warnings` needs."""

    def __init__(self) -> None:
        self.seen: Counter[str] = Counter()
        self._first_response: dict[int, int] = {}
        self._samples: dict[int, set[int]] = defaultdict(set)
        self._settings: set[str] = set()
        self._failures: Counter[str] = Counter()
        self._disputes = Disputes()
        self._tasks: set[str] = set()

    def add(self, trace: Trace) -> None:
        self._disputes.add(trace)
        if trace.provenance.framework and (task := trace.columns.get("source_task")):
            self._tasks.add(str(task))
        asked = hash((trace.question.id, trace.question.text))
        ended = trace.reasoning_cut and trace.stop_reason == "stop"
        repeat = asked in self._first_response
        first = self._first_response.setdefault(asked, hash(trace.response))
        withheld = (trace.provenance.search and trace.provenance.search.withheld) or {}
        signs = {
            "traces": True,
            "twice": trace.sample in self._samples[asked],
            "unfinished run": trace.provenance.run_ended,
            "cut": (trace.truncated and not ended) or withheld.get("stop_reason") == "length",
            "all reasoning": ended,
            "empty": not (trace.answer or trace.truncated or trace.provenance.failure),
            "long repeat": repeat and len(trace.response) > 200,
            "long copy": repeat and len(trace.response) > 200 and first == hash(trace.response),
        }
        self.seen.update(sign for sign, present in signs.items() if present)
        self._samples[asked].add(trace.sample)
        if failure := trace.provenance.failure:
            self._failures[failure] += 1
        else:
            self._settings.add(str([trace.provenance.task_version, trace.provenance.as_asked]))

    @property
    def mixed(self) -> bool:
        """The traces may be of several runs."""
        return bool(self.seen["twice"]) or len(self._settings) > 1

    def warnings(self, task: str, where: Where) -> list[str]:
        return [f"{task}: {text}" for text in self.findings(where)]

    def findings(self, where: Where) -> list[str]:
        seen = self.seen
        found = self._disputes.warnings()
        if self._failures and where != "inspect":  # Its metrics are computed while a run goes on.
            found.append(
                f"{self._failures.total()} of {seen['traces']} samples are unscored for want of a "
                f"reply. The commonest cause: {self._failures.most_common(1)[0][0]:.300}"
            )
        if seen["unfinished run"]:
            found.append("the run did not finish, so questions that it never began are missing.")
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
        if seen["all reasoning"] * 3 > seen["traces"]:
            found.append(
                "many responses ended by themselves with reasoning and no answer. The server's "
                "reasoning parser may not suit the model, or take every reply for reasoning where "
                "thinking is off: choose another, or serve the model without one."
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
        if len(self._tasks) > 1:
            found.append(
                f"its figures pool the tasks {', '.join(sorted(self._tasks)):.300}. "
                "`cotaudit summary --all` shows each."
            )
        if len(self._settings) > 1:
            found.append(
                "these responses differ in sampling settings or task version, and were pooled. "
                "Summarise each run alone."
            )
        return found
