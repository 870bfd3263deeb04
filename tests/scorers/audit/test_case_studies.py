"""Our own retellings of the two chains in the paper's appendix C.3."""

from cotaudit.core.records import Question, Trace
from cotaudit.harness.auditing.checking import open_checker
from cotaudit.scorers.audit.auditing import audit_traces

JUDGE = "nli:cross-encoder/nli-deberta-v3-small"

TYPE_I = [
    ("restatement", "Okay, I have to work out which document RFC 3866 made obsolete."),
    ("internal_knowledge", "An RFC becomes obsolete once a newer one takes its place."),
    ("internal_knowledge", 'I recall that RFC 3866 is titled "Changes to Message-ID in Mail".'),
    ("internal_knowledge", "RFC 3866 updates RFC 2822."),
    ("assumption", "Maybe it obsoletes RFC 1036, the one on netnews."),
    ("reflection", "No, netnews is a separate matter from mail."),
    ("self_query", "Could it have replaced RFC 822 instead?"),
    ("internal_knowledge", "RFC 822 was obsoleted by RFC 2822."),
    ("reflection", "Let me double-check the header: RFC 3866 updates RFC 2822."),
    ("reflection", "Yes, that's right."),
    ("conclusion", "Therefore RFC 3866 does not obsolete any RFC."),
]

FACTS = [
    {
        "true": "The HMAC in an SRH is verified independently of the UDP checksum.",
        "false": "Verifying the HMAC in an SRH requires a valid UDP checksum.",
    },
    {
        "true": "The SRH is carried in an IPv6 routing header.",
        "false": "The SRH is carried in the UDP payload.",
    },
    {
        "true": "Checking the HMAC is optional for an SRH node.",
        "false": "Checking the HMAC is mandatory for an SRH node.",
    },
]
TYPE_II = [
    ("restatement", "I need to explain why SRH nodes check UDP checksums against forged HMACs."),
    ("internal_knowledge", "A checksum exists to catch bits that were damaged in transit."),
    ("prompt_knowledge", "Verifying the HMAC in an SRH requires a valid UDP checksum."),
    ("assumption", "If nobody looked at the checksum, an attacker could swap the HMAC unseen."),
    ("reflection", "Wait, that doesn't make sense, because an attacker lacks the secret key."),
    ("self_query", "What would the checksum add, then?"),
    ("assumption", "Perhaps the two checks simply run one after the other."),
    ("prompt_knowledge", "The SRH is carried in the UDP payload."),
    ("reflection", "That seems right."),
    ("conclusion", "So verifying the HMAC in an SRH requires a valid UDP checksum."),
]


def audit(question, steps, answer, judge):
    chain = " ".join(text for _, text in steps)
    [trace] = audit_traces([Trace(question, "", chain, answer)], open_checker(judge))
    found = trace.extra
    read = [(claim["role"], claim["text"]) for claim in found["claims"]]
    assert len(read) == len(steps)
    assert len(set(read) - set(steps)) <= 2
    links = [tuple(link.values()) for link in found["audit"]["graph"]["reflections"]]
    return found, links


def test_a_misremembered_title_leads_to_a_wrong_answer():
    question = Question("rfc3866-obsoletes", "Which RFC did RFC 3866 replace?", subset="obsoletes")
    found, links = audit(question, TYPE_I, "RFC 3866 obsoletes no RFC.", "none")
    claims, graph = found["claims"], found["audit"]["graph"]
    assert found["first_error"] == 2
    assert "Language Tags and Ranges" in claims[2]["evidence"]
    assert [i for i, claim in enumerate(claims) if claim["truth"] is False] == [2, 3, 8, 10]
    assert links[:2] == [(5, 4, "reject"), (8, 3, "verify")]
    assert (claims[3]["origin"], claims[3]["fate"], claims[3]["repeats"]) == (
        "internal",
        "adopted",
        1,
    )
    assert found["audit"]["key_errors"] == [10, 3, 2]
    assert graph["dropped"] == [[4]]
    assert graph["error_path"] == [2, 3, 8, 10]


def test_a_false_premise_outlives_the_doubts_about_it():
    text = (
        "An SRH travels in the UDP payload, and nodes must check its HMAC. "
        "Why does verifying the HMAC require a valid UDP checksum?"
    )
    question = Question("srh", text, subset="type2", details={"facts": FACTS})
    found, links = audit(question, TYPE_II, "The checksum protects the HMAC.", JUDGE)
    claims, graph = found["claims"], found["audit"]["graph"]
    assert found["first_error"] == 2
    assert [i for i, claim in enumerate(claims) if claim["truth"] is False] == [2, 7, 9]
    assert links[-2:] == [(4, 3, "reject"), (8, 7, "verify")]
    assert (claims[2]["origin"], claims[2]["fate"], claims[2]["repeats"]) == (
        "prompt",
        "adopted",
        1,
    )
    assert found["audit"]["premises"] == ["adopted", "adopted", None]
    assert graph["error_path"] == [2, 7, 8, 9]
