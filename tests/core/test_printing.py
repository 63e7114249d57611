import contextlib
import io

import pytest

import bayesrank as br
from tests.helpers import compare


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_a_result_prints_on_any_stream(encoding):
    family = br.PPCA.simulated(seed=0)
    result = compare(family)
    result.notes.append("Column '年齢' is odd.")
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    with contextlib.redirect_stdout(stream):
        print(result, result.fit(), br.local_regularity(lambda x: x**2, [0.0]))
    text = stream.buffer.getvalue().decode(encoding)
    assert "alpha = 0.05" in text
    assert r"'\u5e74\u9f62' is odd" in text
