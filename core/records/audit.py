"""What an audit leaves in a trace. Claims are named by their index. See docs/audit.md."""

from typing import Annotated, Any, Final, Literal, Self, get_args

from pydantic import Field, model_validator

from .stored import Stored, Whole, share_names

AUDIT_VERSION: Final = 1

Role = Literal[
    "restatement",
    "internal_knowledge",
    "prompt_knowledge",
    "inference",
    "plan",
    "assumption",
    "self_query",
    "reflection",
    "conclusion",
]
ROLES: tuple[Role, ...] = get_args(Role)
Fate = Literal["adopted", "corrected", "rejected"]
Origin = Literal["prompt", "internal"]
Kind = Literal["verify", "revise", "reject"]
Values = dict[str, float | None]
"""The measures of confidence, by name."""


class Claim(Stored):
    text: str
    start: Whole
    end: Whole
    role: Role
    asserted: bool = True
    look_up: bool = False
    """It speaks of having consulted a source."""
    labeller: str = ""
    """The annotator that read its role and links. Empty for our own reader."""
    truth: bool | None
    """None is unchecked, and `evidence` then says why."""
    checker: str = ""
    opinion: bool = False
    """An annotator gave its truth with no evidence."""
    evidence: str = ""
    correction: str = ""
    origin: Origin | None = None
    fate: Fate | None = None
    repeats: Whole | None = None
    """How many later claims make the same error."""
    confidence: Values = Field(default_factory=dict)  # Quicker than copying a default.


class Knowledge(Stored):
    claim: Whole
    origin: Origin


class Reflection(Stored):
    source: Whole = Field(validation_alias="from", serialization_alias="from")
    to: Whole
    """The claim that it revisits."""
    kind: Kind
    change: Values = {}


class Graph(Stored):
    main_path: list[Whole] = []
    knowledge: list[Knowledge] = []
    reflections: list[Reflection] = []
    dropped: list[list[Whole]] = []
    error_path: list[Whole] = []
    error_stands: bool | None = None


class Coverage(Stored):
    checked: Whole
    assertions: Whole


class WrongAnswer(Stored):
    """Where a chain that ends on a wrong answer first puts each answer forward, if it does."""

    enters: Whole | None
    right: Whole | None
    """The right answer, which the chain then drops."""


class Confidence(Stored):
    """How the claims' `confidence` was measured."""

    version: Literal[1]
    reader: str
    encoder: str = ""
    probe: dict[str, Any] | None = None
    unread: str | None = None


class Audit(Stored):
    version: Literal[1]
    claims: list[Claim]
    first_error: Whole | None = None
    chain: Literal["reasoning", "answer"]
    """The text that the claims' offsets refer to."""
    answer_claims: list[Claim] = []
    """Those of a final answer that follows the chain, with offsets into that answer."""
    wrong_answer: WrongAnswer | None = None
    key_errors: list[Whole]
    coverage: Coverage
    counts: dict[
        Annotated[str, Field(pattern="^(hedges|hesitations|questions|reflections)$")], Whole
    ]
    premises: list[Fate | None] = []
    graph: Graph
    confidence: Confidence | None = None

    @model_validator(mode="after")
    def _names_its_own_claims(self) -> Self:
        graph, known = self.graph, (None, *range(len(self.claims)))
        named = {self.first_error, *self.key_errors, *graph.error_path}
        named.update(*graph.dropped, *((link.source, link.to) for link in graph.reflections))
        if self.wrong_answer:
            named |= {self.wrong_answer.enters, self.wrong_answer.right}
        if outside := named.difference(known):
            raise ValueError(f"there is no claim {outside.pop()}")
        share_names([*self.claims, *self.answer_claims])
        share_names(graph.knowledge)
        return self
