"""An annotator's labels, and how they join what the audit reads and looks up itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...core.claims import Check
from ...core.records.audit import Fate, Kind, Role
from .fates import PREMISE, Error
from .links import Link
from .roles import Sentence
from .truth.exact import EXACT


@dataclass(frozen=True)
class Label:
    """Of one statement. Places count through the chain and on into the final answer."""

    check: Check
    labeller: str = ""
    """Empty where no reply could be read, and the check then says why."""
    role: Role = "inference"
    asserted: bool = False
    look_up: bool = False
    target: int | None = None
    kind: Kind = "verify"
    same: int | None = None
    """An earlier statement with the same error."""
    key: bool = False
    withdraws: tuple[tuple[int, Fate], ...] = ()


def relabelled(sentences: Sequence[Sentence], labels: Sequence[Label]) -> list[Sentence]:
    read = list(sentences)
    for at, new in enumerate(labels):
        if new.labeller:
            role = read[at].role if new.role == "reflection" and not at else new.role
            acts = {"asserted": new.asserted, "kind": new.kind, "look_up": new.look_up}
            read[at] = replace(read[at], role=role, **acts)  # type: ignore[arg-type]
    return read


def merged_checks(checks: Sequence[Check], labels: Sequence[Label]) -> list[Check]:
    """An exact look-up overrules the annotator, and the gold overrules its opinion."""
    merged = list(checks)
    for at, label in enumerate(labels):
        old, new = checks[at], label.check
        undecided = label.labeller and new.truth is None and old.truth is not None
        by_gold = new.opinion and old.checker == "gold"
        if old.checker == EXACT or undecided or (by_gold and old.truth != new.truth):
            continue
        if by_gold:
            new = replace(new, opinion=False, evidence=f"{new.evidence} {old.evidence}".strip())
        if new.truth is False:
            root = at if label.same is None else label.same
            first = merged[root] if root < at and merged[root].truth is False else new
            # An error is known by its false facts, so a repetition takes those of the first.
            wrong = tuple(fact for fact in first.facts if not fact[2])
            new = replace(
                new,
                facts=wrong or ((f"claim {root}", "false", False),),
                premise=first.premise if new.premise is None else new.premise,
                correction=new.correction or first.correction,
                evidence=new.evidence or f"It repeats an error. {first.evidence}".strip(),
                opinion=new.opinion and first.opinion,
            )
        elif new.truth and old.truth:
            new = replace(new, facts=old.facts, denies=old.denies)
        merged[at] = new
    return merged


def merged_links(links: Sequence[Link], labels: Sequence[Label]) -> Iterator[Link]:
    """Every reflection has a link already, which stays where the annotator names no target."""
    for link in links:
        label = labels[link.source] if labels else Label(Check())
        if label.target is not None:
            yield Link(link.source, label.target, label.kind, label.kind != "verify")
        elif not label.labeller or label.role == "reflection":
            yield link


def with_fates(
    errors: Sequence[Error], checks: Sequence[Check], labels: Sequence[Label]
) -> Iterator[Error]:
    """An error ends where the annotator says so, unless it is said again afterwards."""
    ends: dict[int, tuple[int, Fate]] = {}
    for at, label in enumerate(labels):
        if label.target is not None and label.kind != "verify":
            mended = label.kind == "revise" and all(
                c.truth is not False for c in checks[at : at + 2]
            )
            ends[label.target] = at, "corrected" if mended else "rejected"
        for place, fate in label.withdraws:
            ends[place] = at, "rejected" if checks[at].truth is False else fate
    unread = max((at for at, label in enumerate(labels) if not label.labeller), default=-1)
    for error in errors:
        last = error.places[-1]
        after = [ends[place] for place in error.places if place in ends and ends[place][0] > last]
        if not labels or labels[last].check.truth is not False or checks[last].checker == EXACT:
            yield error
        elif after:
            yield replace(error, ended_by=max(after)[0], fate=max(after)[1])
        else:
            unsure = unread > last or error.key.topic == PREMISE
            yield error if unsure else Error(error.key, error.places)


def may_be_key(error: Error, labels: Sequence[Label]) -> bool:
    """The annotator chooses among the errors that it found itself."""
    own = [labels[at] for at in error.places if labels and labels[at].check.truth is False]
    return not own or any(label.key for label in own)
