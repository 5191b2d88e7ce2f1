"""Text files as editors save them: what is read, and what is written back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.common.encoding import Encoding, NotText, decode

NUMBERS = "".join(f"{day:02}.03.2026;178;71,8\n" for day in range(1, 31))
WESTERN = {
    "one word": "Größe",
    "an accent at the end": "café",
    "german sheet": f"Datum;Größe (cm);Gewicht (kg)\n{NUMBERS}",
    "german note": "Süßes:: 2\nFühle mich großartig – „weiter so“\n",
    "french sheet": f"Date;Durée;Dépenses (€)\n{NUMBERS}",
    "french note": "Séance réussie, j’ai couru à côté\n",
    "english note": "temp_°C:: 36.6\nIt’s fine.\n",
}
CHINESE = {
    "one word": "体重",
    "sheet": f"日期;身高;体重\n{NUMBERS}",
    "one word in every row": "date,metric,value\n" + "2026-03-01,体重,71.8\n" * 30,
    "one word in several places": "体重_kg: 71\n### 体重\n体重70, 体重kg\n",
    "emoji": "步数:: 8000\n加油💪\n",
    "traditional": "體重:: 71.8\n",
    "english with a degree sign": "temp_°C:: 36.6\n",
    "english with an apostrophe": "steps:: 8000\nIt’s fine.\n",
    "one word after much ASCII": NUMBERS * 500 + "体重\n",
}
FILES = {
    f"{codec}, {name}": (text, codec)
    for codec, texts in (("cp1252", WESTERN), ("gb18030", CHINESE))
    for name, text in texts.items()
}
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"))


@pytest.mark.parametrize(("text", "codec"), FILES.values(), ids=FILES)
def test_a_file_from_windows_is_read_and_written_back_as_it_was(text, codec):
    data = text.encode(codec)

    assert decode(data) == (text, Encoding(codec))
    assert Encoding(codec).encode(text) == data


@given(st.sampled_from(["", "OTTO", "PAR1", "\x1b[0m", '<meta charset="gb2312">']), TEXTS)
def test_valid_utf_8_is_never_taken_for_anything_else(start, text):
    assert decode(f"{start}{text}".encode()) == (start + text, Encoding())


@given(TEXTS, st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"]))
def test_a_byte_order_mark_is_hidden_and_written_back(text, codec):
    data = f"\ufeff{text}".encode(codec)
    read, encoding = decode(data)

    assert (read, encoding.encode(read)) == (text, data)


@given(TEXTS, st.sampled_from(["cp1252", "gb18030"]))
def test_whatever_is_written_reads_back_the_same(text, codec):
    assert decode(Encoding(codec).encode(text))[0] == text


@pytest.mark.parametrize(
    "data",
    [
        b"\x89PNG\r\n\x1a\n\0\0",
        b"\xef\xbb\xbfGr\xf6\xdfe",
        "ab".encode("utf-16")[:-1],
        b"\x81 \x8d",
    ],
    ids=["image", "false mark", "cut short", "no known encoding"],
)
def test_what_is_not_text_is_refused_with_advice(data):
    with pytest.raises(NotText, match="save it as UTF-8"):
        decode(data)
