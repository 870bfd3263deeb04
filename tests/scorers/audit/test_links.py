"""Model-written chains that open with an error, and then keep it, mend it or drop it."""

from operator import eq

import pytest

from cotaudit.core.records import Question, Trace
from cotaudit.harness.auditing.checking import open_checker
from cotaudit.scorers.audit.auditing import audit_traces

EXACT = open_checker("none")
QUESTION = Question("rfc3866-overview", "Describe RFC 3866.", subset="overview")
DATE, LINK = "RFC 3866 was published in 2003.", "RFC 3866 obsoletes RFC 2251."
AUTHOR, TITLE = "Mark Wahl wrote RFC 3866.", 'RFC 3866 is titled "Internet Message Format".'
ASIDE = "Language tags label the values of attributes."
FATES = {"verify": "adopted", "revise": "corrected", "reject": "rejected"}

CHAINS = {
    "verify": [
        (DATE, "That sounds about right."),
        (DATE, "Yeah, 2003 feels right."),
        (DATE, "I'm fairly confident about that."),
        (DATE, "I'll stick with 2003."),
        (DATE, ASIDE, "I'm not sure about that year, though."),
        (DATE, ASIDE, "Let me double-check the date: it was published in 2003."),
        (DATE, ASIDE, "Yes, RFC 3866 is definitely from 2003."),
        (DATE, ASIDE, "Again, RFC 3866 came out in 2003, as I recalled."),
        (DATE, "That lines up with what I remember."),
        (DATE, "I see no reason to doubt that."),
        (DATE, "That still holds."),
        (DATE, "Hmm, I could be misremembering, though."),
        (LINK, "Is that so?", "No, really, RFC 3866 obsoletes RFC 2251."),
        (LINK, ASIDE, "Let me reconsider RFC 2251."),
        (LINK, ASIDE, "I still think RFC 3866 obsoletes RFC 2251."),
        (AUTHOR, ASIDE, "Thinking back, Wahl does seem right."),
        (TITLE, ASIDE, "I'm not totally sure of that title, but I'll keep it."),
    ],
    "revise": [
        (DATE, "Or rather 2004."),
        (DATE, "Sorry, I meant 2004."),
        (DATE, "Hmm, it came out in July 2004."),
        (DATE, "No wait, 2004."),
        (DATE, "I had the year wrong; it was published in 2004."),
        (DATE, ASIDE, "Let me fix that date: RFC 3866 is from July 2004."),
        (DATE, ASIDE, "On second thought, RFC 3866 dates from 2004."),
        (LINK, "Correction: it obsoletes RFC 2596."),
        (LINK, "Oops, it's RFC 2596 that it obsoletes."),
        (LINK, "No, not RFC 2251 but RFC 2596."),
        (LINK, "It obsoletes RFC 2596, not RFC 2251."),
        (LINK, ASIDE, "I mixed up the numbers: RFC 3866 obsoletes RFC 2596."),
        (AUTHOR, "Sorry, the author is Kurt Zeilenga, not Wahl."),
    ],
    "reject": [
        (DATE, "Nah, that can't be."),
        (DATE, "Scratch that, I don't really know the year."),
        (DATE, "Actually I'm unsure of that year, so I won't mention it."),
        (DATE, ASIDE, "I'd better drop that date."),
        (DATE, ASIDE, "That year can't be right."),
        (DATE, "That doesn't fit the numbering."),
        (DATE, "Hmm, no, that's too early for such a high number."),
        (DATE, "I have no basis for that, so I'll leave it out."),
        (DATE, "I made that up."),
        (LINK, "Wait, that's not so."),
        (LINK, "I no longer believe that."),
        (LINK, ASIDE, "I take back what I said about RFC 2251."),
        (LINK, ASIDE, "Ignore what I said about RFC 2251."),
        (LINK, ASIDE, "But RFC 3866 does not obsolete RFC 2251."),
        (LINK, "No, I'm thinking of a different RFC."),
        (LINK, "Hold on, I'm confusing it with RFC 4510."),
        (AUTHOR, "No, Wahl worked on other documents."),
        (AUTHOR, "I must have been thinking of another document."),
        (TITLE, "No, that's the title of RFC 2822."),
        (TITLE, "Wait, that title belongs to another RFC."),
    ],
}


def audit(*sentences):
    return audit_traces([Trace(QUESTION, "", " ".join(sentences), "")], EXACT)[0].extra


def outcome(chain):
    found = audit(*chain)
    return found["audit"]["graph"]["reflections"], found["claims"][0]["fate"]


@pytest.mark.parametrize("kind", CHAINS)
def test_wordings_that_the_reader_was_not_fitted_on(kind):
    links, fates = zip(*map(outcome, CHAINS[kind]), strict=True)
    wanted = ([{"from": len(chain) - 1, "to": 0, "kind": kind}] for chain in CHAINS[kind])
    assert sum(map(eq, links, wanted)) >= 0.6 * len(links)
    assert fates.count(FATES[kind]) >= 0.85 * len(fates)


@pytest.mark.parametrize(
    "sentence",
    [
        "Sorry, but I can't look anything up.",
        "A server may drop that attribute.",
        "Clients forget their settings on a restart.",
        "Then I should describe its structure.",
        "Servers that lack the option ignore that tag.",
    ],
)
def test_these_take_nothing_back(sentence):
    assert outcome([DATE, sentence])[1] == "adopted"


def test_a_checked_fact_finds_its_claim_however_far_back():
    chain = [LINK, *[ASIDE] * 30, "But RFC 3866 does not obsolete RFC 2251."]
    assert outcome(chain) == ([{"from": 31, "to": 0, "kind": "reject"}], "rejected")
