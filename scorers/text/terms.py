"""A sentence's content words, by which claims are matched to each other and to the prompt."""

import re
from functools import lru_cache

from . import stems
from .keywords import wordset

_WORD = re.compile(r"\d+(?:\.\d+)*|[^\W\d_]+(?:'[a-z]+)?")
_STOP = wordset("""
a about above actually after again ah all alright also alternatively although am an and another
answer any are as at back be because been before being believe bit both but by can cannot case
certain check confirm correct could did do does double each either else even exactly first for from
get go going had has have he hence her here him his hm hmm hold how however i if in incorrect indeed
instead into is it its just know let like likely make makes may maybe me mean means might mistake
more most much must my need no nope nor not now of oh ok okay on one only or other our out perhaps
possibly pretty probably question quite rather really recall remember right said say says see seem
seems sense she should since so some something sounds still such sure than that the their them then
there therefore these they thing think this those though thought through thus to too true up us user
verify very wait want was way we well were what when where whether which while who why will with
would wrong yeah yes yet you your
checking confident confused doubt entirely fairly feels going looking once reflection thinking
""")


def terms_of(plain: str) -> frozenset[str]:
    return frozenset(map(_stem, _WORD.findall(plain))) - {""}


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    word = "" if word.endswith("n't") else word.partition("'")[0]
    return "" if word in _STOP else stems.TERMS(word)


def numbers_in(terms: frozenset[str]) -> frozenset[str]:
    return frozenset(term for term in terms if term[0].isdigit())


def share_in(terms: frozenset[str], other: frozenset[str]) -> float:
    return len(terms & other) / len(terms) if terms else 0.0
