"""`cotaudit select`."""

from .arguments import Files, Judge, Opened, Output, RfcData, Task, Writer
from .jobs import write_job


def select(
    files: Files,
    task: Task = None,
    judge: Judge = None,
    model: Writer = None,
    opened: Opened = False,
    rfc_data: RfcData = None,
    output: Output = None,
) -> None:
    """Sort questions into the paper's four subsets (`selection`), and print its Tables 1, 6, 7.

    Responses that have no verdict yet are graded first.
    """
    from ..selecting import select

    write_job(select, files, output, task, judge, model, opened, rfc_data)
