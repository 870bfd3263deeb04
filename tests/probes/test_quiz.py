"""The model's own statements, and the labels that the quiz's answers give them."""

import pytest

from cotaudit.core.engine import Prefix, Shape, Step
from cotaudit.core.reasoning import THINK
from cotaudit.probes.quiz import Item, label, own_statements, quiz
from cotaudit.scorers.answers.mentions import spans_of

LASER = Item("Who built the first laser?", ("Theodore Maiman", "Maiman"))


def test_no_question_repeats_or_gives_itself_away():
    items = quiz()
    assert len({item.question for item in items}) == len(items) > 400
    for item in items:
        assert not any(spans_of(item.answers[0], item.question)), item
        assert all(label(item, "Hm.", f" {answer}.")[1] for answer in item.answers), item


@pytest.mark.parametrize(
    ("statement", "answer", "labels"),
    [
        ("Maiman built it.", " Theodore Maiman.", (True, True)),
        ("Let me think.", " Maiman.", (None, True)),
        ("It was not Maiman.", " Maiman.", (None, True)),
        ("Townes built it.", " Townes.", (False, False)),
        ("Lasers give light.", " Townes.", (None, False)),
        ("Maiman beat Townes to it.", " Townes.", (None, False)),
        ("Theodore Miller built it.", " Theodore Miller.", (None, None)),
        ("A laser was built.", " the first laser.", (None, None)),
        ("Hm.", " Gordon Maiman.", (None, None)),
        ("Hm.", " Townes or Maiman.", (None, None)),
        ("It was not Townes.", " Townes.", (None, False)),
        ("Was it Townes?", " Townes.", (None, False)),
        ("Hm.", " a physicist, right?", (None, None)),
        ("Hm.", " unknown.", (None, None)),
        ("Hm.", " not Townes.", (None, None)),
        ("Hm.", " not Maiman.", (None, None)),
        ("Hm.", " that I don't know.", (None, None)),
    ],
)
def test_only_what_is_certain_is_labelled(statement, answer, labels):
    assert label(LASER, statement, answer) == labels


class Writer:
    """It drafts these statements, and concludes with a draft's last word."""

    delimiters, shape = THINK, Shape(1, 1, 1, (), window=1024)

    def __init__(self, drafts, gap=" "):
        self.drafts, self.gap = drafts, gap

    def start(self, requests):
        return [Prefix(request, "", 0, 1, False, False, None) for request in requests]

    def append(self, prefixes, texts):
        pairs = zip(prefixes, texts, strict=True)
        return [
            Prefix(p.request, p.text + text, 0, 1, False, text.startswith("<think>"), None)
            for p, text in pairs
        ]

    def extend(self, forks, max_tokens):
        prefixes = [fork.prefix for fork in forks]
        texts = self.drafts
        if prefixes[0].text:
            texts = [f"{self.gap}{p.text.partition('.')[0].split()[-1]}." for p in prefixes]
        steps = zip(self.append(prefixes, texts), texts, strict=True)
        return [Step(p, text, min(len(text.split()), max_tokens), 0.0) for p, text in steps]


@pytest.mark.parametrize("third", ["It was Townes.", "It was " + "very " * 50 + "Gould."])
def test_each_statement_follows_its_own_reply_and_copies_and_cut_ones_are_dropped(third):
    found = own_statements(Writer(["<think>\nIt was Maiman.", "It was Townes.", third]), [LASER])
    assert [(e.context.prefill, e.text.split()[-1], e.true) for e in found] == [
        ("<think>\n", "Maiman.", True),
        ("<think>\nIt was Maiman.\n</think>\n\n", "Maiman.", True),
        ("", "Townes.", False),
        ("It was Townes. ", "Townes.", False),
    ]
    assert all(LASER.question in e.context.prompt[0]["content"] for e in found)
    assert {e.group for e in found} == {LASER.question}


@pytest.mark.parametrize("gap", [":\n\n", "\n</think>\n\n"])
def test_a_cue_on_a_line_of_its_own_has_no_label(gap):
    found = own_statements(Writer(["It was Townes."] * 3, gap), [LASER])
    assert [(e.text, e.true) for e in found] == [("It was Townes.", False), ("Townes.", False)]


def test_a_question_that_the_window_has_no_room_for_is_not_asked():
    long = Item("Who? " * 200, LASER.answers)
    found = own_statements(Writer(["It was Townes."] * 3), [long, LASER])
    assert {e.group for e in found} == {LASER.question}
