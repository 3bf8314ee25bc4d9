from hypothesis import given
from hypothesis import strategies as st

from courier.model.lines import LineBuffer


@given(st.lists(st.text("ab\n", max_size=12).map(str.encode)))
def test_lines_are_the_same_however_the_bytes_are_cut(chunks):
    buffer = LineBuffer(limit=5)
    lines = [line for chunk in chunks for line in buffer.feed(chunk)]
    whole = b"".join(chunks).split(b"\n")[:-1]
    assert lines == [line if len(line) <= 5 else None for line in whole]
