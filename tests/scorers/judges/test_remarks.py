import pytest

from cotaudit.scorers.judges.remarks import remarks

TABLE = "| Topic | Your claim | The RFC |\n|---|---|---|\n| Port | 17 | **70** |"


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (TABLE, ["Port: 70"]),
        ("| Port | 17 |\n| Size | 9 |", ["Port: 17", "Size: 9"]),
        ("## The port\n\nZorp listens on 70.", ["The port: Zorp listens on 70."]),
        (
            "You say that Zorp servers listen on port 17. That is wrong.\nThe checksum comes last.",
            [
                "You say that Zorp servers listen on port 17. That is wrong.",
                "The checksum comes last.",
            ],
        ),
        ("|||\n---\n", []),
    ],
)
def test_a_remark_keeps_what_it_needs_to_be_understood(answer, said):
    assert [remark.said for remark in remarks(answer)] == said


def test_a_row_is_found_by_the_cell_that_quotes_the_asker():
    assert remarks(TABLE)[0].words == {"port", "17", "70"}
