from cotaudit.core.estimates import Estimate
from cotaudit.core.tables import Table


def test_text_stays_text_in_latex():
    difference = Estimate(-0.05, 0.01, -0.1, 0.02, 9, percent=True)
    rows = [[r"\input{x} & 50% $a_b^c#~", difference], ["[1]\n<a|b>--", 7], ["*", ""]]
    lines = Table("a_b }", ["model", "f_score"], rows, "100%").as_latex().splitlines()
    assert r"\caption{a\_b \}}" in lines
    assert lines[5:] == [
        r"model & f\_score \\",
        r"\hline",
        r"\textbackslash{}input\{x\} \& 50\% \$a\_b\textasciicircum{}c\#\textasciitilde{}"
        r" & $-$5.0\% {[}$-$10.0, 2.0] \\",
        r"{[}1]\textbackslash{}x0a\textless{}a\textbar{}b\textgreater{}-{}- & 7 \\",
        r"{*} &  \\",
        *(r"\hline", r"\end{tabular}", r"\par\smallskip 100\%", r"\end{table}"),
    ]
