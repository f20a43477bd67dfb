import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import read_records
from deliberate_decoding.core.saving import write_whole


@settings(derandomize=True)
@given(
    rows=st.lists(st.dictionaries(st.text(), st.text() | st.integers(), max_size=3), min_size=1, max_size=4),
    gap=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    as_list=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_rows_survive_any_way_of_saving(tmp_path_factory, rows, gap, as_list, encoding):
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    path = tmp_path_factory.getbasetemp() / "rows.json"
    path.write_bytes((f"[{f',{gap}'.join(lines)}]" if as_list else gap.join(lines)).encode(encoding))
    assert [record.fields for record in read_records(path)] == rows


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{}\n\n{"a": }\n', "line 3: not valid JSON"),
        (b"[\n{},\n7\n]", "line 3: a row must be a JSON object"),
        (b"[{}, {}", "never closed"),
        (b'{"a": "\\ud800"}', "line 1: the row is not valid Unicode"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"\n", "has no rows"),
        (b"PK\x03\x04\xff", "Excel workbook"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, data, message):
    (tmp_path / "rows").write_bytes(data)
    with pytest.raises(InvalidInputError, match=message):
        read_records(tmp_path / "rows")


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_writing_keeps_the_mode_and_follows_a_link(tmp_path, mode):
    real, link = tmp_path / "real", tmp_path / "link"
    link.symlink_to("real")
    write_whole(link, "old")
    real.chmod(mode)
    write_whole(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", mode)
    assert set(tmp_path.iterdir()) == {real, link}
