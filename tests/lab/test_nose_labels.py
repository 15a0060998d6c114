from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthgate.errors import DepthgateError
from depthgate.lab.nose_labels import read_labels


def labels_in(folder, data):
    (folder / "Nose-Tips.CSV").write_bytes(data)
    return read_labels(folder)


@pytest.mark.parametrize(
    "data",
    [
        b"frame,u,v\nada/enroll/0.png,249.5,203",
        b'\xef\xbb\xbfNose tips\r\n\r\nV;Frame;U;note\r\n;;;\r\n203;".\\Ada\\enroll\\0.PNG";249,5;ok\r\n',
        "frame\tu\tv\nada/enroll/0.png\t249.5\t203\n".encode("utf-16"),
    ],
)
def test_a_spreadsheets_ways_of_saving_give_the_same_labels(tmp_path, data):
    assert labels_in(tmp_path, data) == {"ada/enroll/0.png": (249.5, 203)}


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        (b"", "holds no labels"),
        (b"a.png,1", "line 2: u and v"),
        (b'a.png,"1,024",3', "line 2: u and v"),
        (b"a.png,249,5,203", "line 2 has more cells"),
        (b"a.png,nan,3", "line 2 needs"),
        (b"a.png,1,2\nA.png,1,3", "line 3 gives 'A.png' a second"),
    ],
)
def test_a_doubtful_row_is_named(tmp_path, rows, complaint):
    with pytest.raises(DepthgateError, match=complaint):
        labels_in(tmp_path, b"frame,u,v\n" + rows)


@given(
    st.binary(max_size=40)
    | st.text('a1,;."\n\r\0-e# ', max_size=40).map(lambda t: f"frame,u,v\n{t}".encode())
)
def test_any_bytes_give_labels_or_one_message(tmp_path_factory, data):
    with suppress(DepthgateError):
        assert labels_in(tmp_path_factory.mktemp("labels"), data)
