"""Our tasks within one lm-eval run. Some metrics take two tasks, and lm-eval scores each alone."""

from typing import ClassVar, Protocol

from ...core.records import Trace
from ...scorers.stats.summary import Tally
from ...tasks.results import tally_tasks


class Member(Protocol):
    def graded(self) -> list[Trace]: ...

    @property
    def answered(self) -> bool: ...


class Run:
    """lm-eval builds every task's requests, then generates for all, and only then scores."""

    _building: ClassVar["Run | None"] = None

    def __init__(self, world_size: int) -> None:
        self._members: dict[str, Member] = {}
        self._world_size = world_size
        self._tallies: dict[str, Tally] | None = None

    @classmethod
    def join(cls, name: str, task: Member, world_size: int) -> "Run":
        run = cls._building
        if run is None or name in run._members or any(m.answered for m in run._members.values()):
            run = cls._building = cls(world_size)
        run._members[name] = task
        return run

    def tallies(self) -> dict[str, Tally]:
        """Grade all members, once, and count their traces from every process."""
        if self._tallies is None:
            Run._building = None
            # A member without answers was left behind by a run that failed.
            traces = [t for m in self._members.values() if m.answered for t in m.graded()]
            self._tallies = tally_tasks(gathered(traces, self._world_size))
        return self._tallies


def gathered(traces: list[Trace], world_size: int) -> list[Trace]:
    """The traces of every process. All of them must call this, in the same order."""
    if world_size == 1:
        return traces
    import torch.distributed

    shares: list[list[Trace]] = [[] for _ in range(world_size)]
    torch.distributed.all_gather_object(shares, traces)
    return [trace for share in shares for trace in share]
