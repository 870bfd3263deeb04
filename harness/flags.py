"""The stages' flags, each with its help. They are the command line's options and Python's keywords.

`cotaudit --help` imports this, so it imports nothing of ours.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Annotated

PathName = str | PathLike[str]
Paths = PathName | Sequence[PathName] | None
Names = str | Sequence[str] | None
"""Several, with commas between them or in a list."""
Renames = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
"""Pairs of `ours=yours`, as names are given or in a mapping."""

_Writer = Annotated[str | None, "The MODEL that wrote the responses, for its reasoning tags."]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How every stage reads its input."""

    task: Annotated[str | None, "The task, if the rows do not say."] = None
    columns: Annotated[Renames, "Your names for fields, as in response=output,gold=target."] = None
    rfc_data: Annotated[
        PathName | None, "A folder from `cotaudit build`, for the embedded questions."
    ] = None
    opened: Annotated[bool, "The prompt opened the reasoning: no tag means cut off."] = False


@dataclass(frozen=True, kw_only=True)
class Grade(Reading):
    """Add a verdict to each response."""

    judge: Annotated[
        str | None, "A chat MODEL, batch:RESULTS or nli:ID, in place of the default judge."
    ] = None
    model: _Writer = None


@dataclass(frozen=True, kw_only=True)
class Requests(Reading):
    """Write the requests of a chat judge or an annotator as a batch file, for batch:RESULTS."""

    judge: Annotated[
        str | None, "The judge's name, as the service that runs the batch knows it."
    ] = None
    annotator: Annotated[str | None, "An annotator's name there, in place of a judge."] = None
    index: Annotated[PathName | None, "The audit's --index, for an annotator."] = None
    sources: Annotated[Paths, "The audit's --sources, for an annotator. Repeatable."] = None
    results: Annotated[PathName | None, "Earlier results. Only what they lack is written."] = None
    model: _Writer = None


class Select(Grade):
    """Sort questions into the paper's four subsets (`selection`), and print its Tables 1, 6, 7.

    Responses that have no verdict yet are graded first.
    """


@dataclass(frozen=True, kw_only=True)
class Detect(Reading):
    """Score each response with hallucination detectors, and evaluate them if there are labels."""

    detectors: Annotated[
        Names,
        "suspicion, answer_agreement, lowest_confidence, hedging, perplexity, logit_entropy, "
        "attention, spectral, probe, p_true, combined, ccp, selfcheck_ngram, selfcheck_nli, "
        "selfcheck_bertscore, selfcheck_prompt, semantic_entropy, semantic_entropy_claims, hdm2, "
        "or a plugin's. length always runs. Default: those of the first three that can run.",
    ] = None
    model: Annotated[
        str | None, "The MODEL that reads the responses, and draws any missing samples."
    ] = None
    part: Annotated[str | None, "reasoning, answer, both (the default), or all three."] = None
    samples: Annotated[int | None, "Compare each response with at most this many others."] = None
    nli: Annotated[str | None, "Another NLI model's id or folder."] = None
    judge: Annotated[str | None, "The chat MODEL that detectors ask. Default: --model."] = None
    probe: Annotated[PathName | None, "A trained probe, in place of the model's default."] = None
    stored: Annotated[bool, "Evaluate or calibrate the scores that rows have."] = False
    calibration: Annotated[
        PathName | None, "Add probabilities and verdicts by a saved calibration."
    ] = None
    save_calibration: Annotated[
        PathName | None, "Fit a calibration on the labels, and write it here."
    ] = None
    evaluation: Annotated[PathName | None, "Write every metric and interval here, as JSON."] = None
    writer: _Writer = None


@dataclass(frozen=True, kw_only=True)
class Checking(Reading):
    """How claims are checked."""

    index: Annotated[PathName | None, "A full RFC index, to check claims about any RFC."] = None
    sources: Annotated[
        Paths, "A file or folder of texts to check other claims against. Repeatable."
    ] = None
    judge: Annotated[
        str | None, "A chat MODEL or nli:ID in place of the default NLI judge, or none."
    ] = None
    annotator: Annotated[
        str | None, "A chat MODEL, or batch:RESULTS, that labels whole chains."
    ] = None


@dataclass(frozen=True, kw_only=True)
class Audit(Checking):
    """Split each chain of thought into claims, check them, and find the first error."""

    model: Annotated[
        str | None, "The MODEL that wrote the responses, to measure its confidence."
    ] = None
    probe: Annotated[PathName | None, "A probe for --model's confidence."] = None


@dataclass(frozen=True, kw_only=True)
class Edit(Checking):
    """Insert a correction or a false claim in each chain, and let the model go on from there."""

    model: Annotated[str, "The MODEL that goes on from each cut."]
    types: Annotated[Names, "The edits to make."] = "correction,false_claim"
    positions: Annotated[Names, "Where edits go. False claims go early."] = "before,at,after,early"
    samples: Annotated[int, "Continuations of each edit and control."] = 1
    seed: Annotated[int, "An edit and its control share their seeds."] = 0
    max_tokens: Annotated[int | None, "The most tokens after a cut. Unset: the run's limit."] = None
    temperature: Annotated[float | None, "Unset: the run's."] = None
    correction: Annotated[str | None, "Your own correction, for rows without that field."] = None
    false_claim: Annotated[str | None, "Your own false claim, for rows without that field."] = None
    conclude: Annotated[bool, "Cue a model without reasoning tags, if it gives no answer."] = True
    tokenizer: Annotated[str | None, "A served model's tokenizer: a hub id or a folder."] = None
    template: Annotated[PathName | None, "A served model's chat template, as a Jinja file."] = None
    send_bos: Annotated[bool, "The server adds no BOS token of its own."] = False
    shots: Annotated[int | None, "A QA run's shots. Unset: as recorded."] = None


@dataclass(frozen=True, kw_only=True)
class Report(Reading):
    """Write one HTML file with the tables and the traces of any stage. It opens offline."""

    tables: Annotated[PathName | None, "A folder for every table, as CSV, Markdown and LaTeX."] = (
        None
    )
    title: Annotated[str, "The page's heading."] = "cotaudit report"
    model: _Writer = None
