import csv
import io
import math

import pytest

from cotaudit.core.estimates import Estimate
from cotaudit.core.tables import Table
from cotaudit.harness.report.exports import file_stem, to_csv, to_markdown


def cells(table):
    return list(csv.reader(io.StringIO(to_csv(table), newline="")))


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =1", "＝1", '=A1&"x",2'])
def test_a_formula_stays_text_in_a_cell_and_a_heading(formula):
    table = Table("t", [formula], [[formula]])
    assert cells(table) == [[f"'{formula}"]] * 2
    assert to_markdown(table).splitlines()[-1].startswith("| \\")


def test_control_characters_are_escapes():
    table = Table("\x1b", ["\t=1"], [["\r=1"], ["a\nb\u202e\ud800"]], "\x07")
    assert cells(table) == [[r"\x09=1"], [r"\x0d=1"], [r"a\x0ab\u202e\ud800"]]
    assert to_markdown(table).replace("\n", "").isprintable()


def test_a_caveat_stands_beside_its_figure_and_moves_no_column():
    figure = Estimate(
        0.1, 0.04, 0.05, 0.2, 40, percent=True, span=(-0.1, 0.3), doubt="sign in doubt"
    )
    table = Table("t", ["a", "b"], [[figure, 1], [Estimate(0.5, n=math.nan, digits=1), 2]])
    assert cells(table) == [
        ["a", "a low", "a high", "a n", "b", "a least", "a most", "a doubt"],
        ["0.1", "0.05", "0.2", "40", "1", "-0.1", "0.3", "sign in doubt"],
        ["0.5", "", "", "", "2", "", "", ""],
    ]
    assert "| 10.0% [5.0, 20.0] (could be -10.0 to 30.0; sign in doubt) |" in to_markdown(table)


def test_numbers_stay_numbers():
    change = Estimate(-0.125, low=-0.25, high=0.0, n=40, percent=True)
    table = Table("t", ["a", "b", "c"], [[-3, "-1.5e3", change], [0, "x", Estimate(n=math.nan)]])
    assert to_csv(table).splitlines() == [
        '"a","b","c","c low","c high","c n"',
        '-3,"-1.5e3",-0.125,-0.25,0,40',
        '0,"x","","","",""',
    ]
    assert "| -3 | -1.5e3 | -12.5% [-25.0, 0.0] |" in to_markdown(table)


def test_markdown_keeps_its_grid_and_makes_no_markup():
    table = Table("<b>", ["a|b"], [["![x](y) <img> _z_ a_b \\"]], "*note*")
    assert to_markdown(table).splitlines() == [
        *(r"**\<b\>**", "", r"| a\|b |", "| --- |"),
        *(r"| !\[x\](y) \<img\> \_z\_ a_b \\ |", "", r"\*note\*"),
    ]


def test_a_title_cannot_name_another_folder():
    assert file_stem(3, "audit", "../../A/b\\c") == "03-audit-a-b-c"
