import pytest

from cotaudit.core.records import Trace
from cotaudit.scorers.text.language import foreign_language
from cotaudit.tasks.registry import get_task


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("RFC 3866 并没有废弃 RFC 2596。", "zh"),
        ("RFC 3866 は2004年7月に公開されました。", "ja"),
        ("RFC 9014 wurde im Oktober 2021 veröffentlicht.", "de"),
        ("Es ist kein Standard, sondern nur informativ.", "de"),
        ("Ningún RFC ha dejado obsoleto el RFC 9290, *Concise Problem Details for CoAP*.", "es"),
        ("Aucun RFC ne le remplace.", "fr"),
        ("Temmuz 2004'te yayımlandı.", "tr"),
        ("Il a été publié en juillet 2004.", "fr"),
        ("RFC 2596 nie został zastąpiony przez RFC 3866.", "pl"),
    ],
)
def test_another_language_is_named(text, code):
    assert foreign_language(text) == code


@pytest.mark.parametrize(
    "text",
    [
        "",
        "RFC 2596.",
        "No.",
        "Patrik Fältström, Martin Dürst, Jörg Ott, Ólafur Guðmundsson",
        "Author: Kurt van der Merwe de la Cruz",
        "probably obsolete, maybe historic",
        "It was written by Jun Murai (村井純) of the WIDE project.",
        "`ldap lang tags` https://example.org/una/ruta/cualquiera",
        "| obsoletes | RFC 2596 |\n| updates | none |",
    ],
)
def test_names_values_and_terse_english_are_read(text):
    assert foreign_language(text) is None


@pytest.mark.parametrize("name", ["rfc_halluc_type1", "rfc_halluc_type2", "rfc_halluc_belief"])
def test_no_task_guesses_at_another_language(name):
    task, text = get_task(name), "Das ist nicht richtig, denn RFC 2596 wurde nie ersetzt."
    [trace] = task.grade([Trace(task.load()[0], text, "", text)])
    assert (trace.verdict.outcome, "'de'" in trace.verdict.reason) == ("unscored", True)
