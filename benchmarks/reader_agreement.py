"""The reader's agreement with labels that did not shape it. See docs/results/audit.md.

    python benchmarks/reader_agreement.py [models] [reasoningflow] [schoenfeld]

Intervals resample chains. All three need $COTAUDIT_DATA_DIR.
"""

import sys

from audit_agreement import detection, figures, show
from chain_data import FOLDER, Labelled, labelled, read, rows_of

from cotaudit.core.claims import Check
from cotaudit.core.records import Question, Trace
from cotaudit.core.records.audit import ROLES
from cotaudit.scorers.audit.links import find_links
from cotaudit.scorers.audit.roles import read_sentences

LETTERS = dict(zip("TKGIPAQRC", ROLES, strict=True))
FLOW = {
    "fact": {"internal_knowledge"},
    "reasoning": {"inference", "conclusion"},
    "conclusion": {"conclusion", "inference"},
    "planning": {"plan", "restatement", "self_query"},
    "restatement": {"restatement", "prompt_knowledge"},
    "assumption": {"assumption"},
    "reflection": {"reflection"},
}
"""Our roles that agree with each of ReasoningFlow's. Its examples are left out."""
EPISODES = {
    "Read": {"restatement", "prompt_knowledge"},
    "Analyze": {"internal_knowledge", "inference"},
    "Plan": {"plan"},
    "Implement": {"inference", "conclusion"},
    "Explore": {"assumption", "self_query"},
    "Verify": {"reflection", "conclusion"},
    "Monitor": {"reflection", "plan"},
}


def written():
    """Model-written chains, each labelled by its writer."""
    for row in read(FOLDER / "written-roles.jsonl"):
        trace = Trace(Question("", row["question"]), "", "", "")
        yield Labelled("", trace, row["statements"], row)


def f1(found, truth):
    """F1 is the share of hits among both the found and the labelled."""
    return [("Reflection", "F1", right) for _, _, right in detection("", found, truth)]


def chain_events(chain):
    labels = chain.labels
    sentences = read_sentences(chain.statements, chain.trace.question.text)
    found = {link.source: link for link in find_links(sentences, [Check()] * len(sentences))}
    for at, sentence in enumerate(sentences):
        role = LETTERS[labels["roles"][at]]
        yield "Role", "Agreement", sentence.role == role
        yield "Whether it asserts", "Agreement", sentence.asserted == int(labels["asserts"][at])
        for name in ROLES:
            yield from detection(f"`{name}`", sentence.role == name, role == name)
        yield from detection("Claimed look-up", sentence.look_up, at in labels["look_ups"])
        yield from f1(at in found, role == "reflection")
    for at, target, kind in labels["links"]:
        if link := found.get(at):
            yield "Target of a reflection that both find", "Agreement", link.target == target
            yield "Baseline: the statement before it", "Agreement", target == at - 1
            yield "Kind of a reflection that both find", "Agreement", link.kind == kind
            yield from detection("It takes its target back", link.retracts, kind != "verify")


def people_events(row, agreeing, reflections):
    sentences = read_sentences(row["statements"], row["question"])
    for at, (sentence, theirs) in enumerate(zip(sentences, row["roles"], strict=True)):
        if theirs not in agreeing:
            continue
        turns_back = theirs == "planning" and at in reflections
        right = agreeing[theirs] | ({"reflection"} if turns_back else set())
        yield "Role", "Agreement", sentence.role in right
        yield "Baseline: always `inference`", "Agreement", "inference" in right
        yield f"Their {theirs}", "Agreement", sentence.role in right
        yield from detection("Reflection", sentence.role == "reflection", at in reflections)
        yield from f1(sentence.role == "reflection", at in reflections)


def flow_events(row):
    ends = {end for _, end, kind in row["edges"] if kind in ("plan:verify", "plan:backtrack")}
    nodes = {at for at, role in enumerate(row["roles"]) if role == "reflection"}
    return list(people_events(row, FLOW, ends | nodes))


def episode_events(row):
    checks = {at for at, role in enumerate(row["roles"]) if role in ("Verify", "Monitor")}
    return list(people_events(row, EPISODES, checks))


def report(events):
    table = figures(events)
    show(table, "Agreement", "F1")
    show(table, "Precision", "Recall")


def agreement(chains):
    report([list(chain_events(chain)) for chain in chains])


def main(*names):
    for name in names or ("models", "reasoningflow", "schoenfeld"):
        print(f"\n## {name}")
        if name == "models":
            agreement(labelled("roles-test"))
        elif name == "reasoningflow":
            report([flow_events(row) for row in rows_of(name) if row["labeller"] == "human_D"])
        else:
            report(list(map(episode_events, rows_of(name))))


if __name__ == "__main__":
    main(*sys.argv[1:])
