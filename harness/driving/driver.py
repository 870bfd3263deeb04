"""The order of a run."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ...core.errors import CotauditError
from .. import flags
from ..run.console import show_scorecard
from ..run.progress import say
from ..sources.runs import run_files
from . import steps
from .folder import REPORT, Folder, open_folder
from .isolation import isolated
from .plan import Asked, Part, make_plan
from .results import results_by_run, write_scorecard

_STAGES = {"detecting": steps.detect, "auditing": steps.audit}


def drive(asked: Asked, output: Path) -> None:
    """A part that fails leaves the others their scorecard, and is raised at the end."""
    plan = isolated(make_plan, asked)
    asked = replace(asked, left_out=plan.left_out)
    if plan.left_out:
        say(f"Leaving out the {len(plan.left_out):,} questions that thresholds are fitted on.")
    with open_folder(output, plan) as folder:
        if waiting := [part for part in plan.parts if not folder.file(part).exists()]:
            isolated(steps.check, asked, waiting)
        failures: list[str] = []
        for number, part in enumerate(sorted(plan.parts, key=lambda own: bool(own.follows)), 1):
            failures += _work(asked, folder, part, f"[{number}/{len(plan.parts)}] {part.name}")
        if any(folder.file(part).exists() for part in plan.parts):
            _conclude(output, failures)
    if failures:
        raise CotauditError(f"{' '.join(failures)} The same command tries again what failed.")


def _work(asked: Asked, folder: Folder, part: Part, label: str) -> Iterator[str]:
    """Each failure, in a sentence."""

    def fails(doing: str, step: Callable[[Asked, Part, Path], None]) -> bool:
        say(f"{label}: {doing}")
        try:
            isolated(step, asked, part, folder.file(part))
        except CotauditError as error:
            say(f"{label}: failed. {error}")
            return True
        return False

    first = "generating and grading" if part.model else "grading"
    if search := part.follows:
        first += f", with as many tokens as {search.name}"
        part = replace(
            part, search={**(part.search or {}), "budget_from": str(folder.file(search))}
        )
    if folder.file(part).exists():
        say(f"{label}: keeping its replies from an earlier run")
    elif search and not folder.file(search).exists():
        yield f"{part.name} did not run, since its budget is what {search.name} spends."
        return
    elif fails(first, steps.generate):
        yield f"{part.name} failed, and has no results."
        return
    for doing, step in _STAGES.items():
        if doing in folder.stages_done(part):
            continue
        if fails(doing, step):
            yield f"{part.name} is graded, but {doing} failed."
        else:
            folder.mark(part, doing)


def _conclude(output: Path, failures: list[str]) -> None:
    from ..report.writing import write_report

    results = results_by_run([output])
    scorecard = results.scorecard(failures)
    write_scorecard(scorecard, output)
    results.warn("run")
    try:
        write_report(flags.Report(), run_files(output), output / REPORT)
        say(f"Wrote {output / REPORT}, with the traces and the scorecard beside it.")
    finally:
        show_scorecard(scorecard.tables())
