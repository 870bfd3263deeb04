import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotaudit.core.errors import DataError
from cotaudit.core.storage.decoding import open_text, read_text

FILLER = "id,response\n" + "a,plain\n" * 20_000


def read(folder, data):
    (folder / "text").write_bytes(data)
    with open_text(folder / "text") as stream:
        streamed = stream.read()
    assert streamed == read_text(folder / "text")
    return streamed


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text",
    [
        "作曲writer和director曲。",
        "✅ 🎉🎉",
        "½ × ¾ ± 5°",
        "┌──┬──┐",
        "charset=windows-1252 é",
        "ĠaĊĊ",
    ],
)
def test_odd_symbols_are_no_sign_of_another_encoding(tmp_path, text, encoding):
    assert read(tmp_path, f"id,response\na,{text}".encode(encoding)) == f"id,response\na,{text}"


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r")))
def test_any_utf_8_reads_back(tmp_path_factory, text):
    assert read(tmp_path_factory.getbasetemp(), f"So {text}".encode()) == f"So {text}"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(tmp_path, encoding):
    text = FILLER + "b,“Gössner”\n"
    assert read(tmp_path, text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("start", ["id ", "id: "])
def test_a_block_may_end_within_a_character(tmp_path, start, encoding):
    text = start + "😊" * 20_000
    assert read(tmp_path, text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\xe9\n" + (FILLER + "é").encode(), "line 1: not UTF-8"),
        (("é" + FILLER).encode() + b"\xe9", "line 20002: not UTF-8"),
        (b"a\x81\x8d b", "not UTF-8, UTF-16 or Windows-1252"),
        (FILLER.encode() + b"\x81", "not UTF-8, UTF-16 or Windows-1252"),
    ],
    ids=range(4),
)
def test_text_of_no_one_encoding_is_refused(tmp_path, data, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, data)
