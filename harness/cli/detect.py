"""`cotaudit detect`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.storage.outputs import check_outputs
from .arguments import Files, Opened, Output, RfcData, Task, Writer
from .jobs import write_job


def detect(
    files: Files,
    detectors: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="perplexity, logit_entropy, attention, spectral, probe, combined, ccp, "
            "selfcheck_ngram, selfcheck_nli, selfcheck_bertscore, selfcheck_prompt, "
            "semantic_entropy, semantic_entropy_claims, hdm2, or a plugin's. length always runs. "
            "Default: the first four with --model, and selfcheck_ngram if there are samples.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(help="The MODEL that reads the responses, and draws any missing samples."),
    ] = None,
    part: Annotated[
        str | None, typer.Option(help="reasoning, answer, both (the default), or all three.")
    ] = None,
    samples: Annotated[
        int | None, typer.Option(min=1, help="Compare each response with at most this many others.")
    ] = None,
    nli: Annotated[str | None, typer.Option(help="Another NLI model's id or folder.")] = None,
    judge: Annotated[
        str | None, typer.Option(help="The chat MODEL that detectors ask. Default: --model.")
    ] = None,
    probe: Annotated[
        Path | None, typer.Option(help="A trained probe, in place of the model's default.")
    ] = None,
    stored: Annotated[
        bool, typer.Option("--stored", help="Evaluate or calibrate the scores that rows have.")
    ] = False,
    calibration: Annotated[
        Path | None, typer.Option(help="Add probabilities and verdicts by a saved calibration.")
    ] = None,
    save_calibration: Annotated[
        Path | None, typer.Option(help="Fit a calibration on the labels, and write it here.")
    ] = None,
    evaluation: Annotated[
        Path | None, typer.Option(help="Write every metric and interval here, as JSON.")
    ] = None,
    task: Task = None,
    writer: Writer = None,
    opened: Opened = False,
    rfc_data: RfcData = None,
    output: Output = None,
) -> None:
    """Score each response with hallucination detectors, and evaluate them if there are labels."""
    from ..detecting.job import detect

    check_outputs([output, evaluation, save_calibration], [])
    write_job(
        detect,
        files,
        output,
        detectors=detectors,
        model=model,
        part=part,
        samples=samples,
        nli=nli,
        judge=judge,
        probe=probe,
        stored=stored,
        calibration=calibration,
        save_calibration=save_calibration,
        evaluation=evaluation,
        task=task,
        writer=writer,
        opened=opened,
        rfc_data=rfc_data,
    )
