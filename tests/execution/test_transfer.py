import io

import numpy as np
import pytest

from bench.core.arrays import read_only
from bench.core.compact import Selection
from bench.execution import transfer
from bench.execution.transfer import PackedTask


def sent(value):
    stream = io.BytesIO()
    PackedTask.of(value).send(stream)
    return stream.getvalue()


def test_arrays_arrive_as_they_were(monkeypatch):
    monkeypatch.setattr(transfer, "_BLOCK_BYTES", 10_000)
    large = np.random.default_rng(0).random((3000, 7))
    value = {
        "large": large,
        "again": large,
        "fixed": read_only(large > 0.5).repeat(4, axis=0),
        "guarded": read_only(large + 1),
        "by column": np.asfortranarray(large),
        "texts": large.astype(str),
        "some": Selection(large, np.array([2999, 0, 5, 5])),
        "none": Selection(large, np.array([], dtype=int)),
    }
    arrived = PackedTask.receive(io.BufferedReader(io.BytesIO(sent(value)))).open()
    for name, array in value.items():
        assert type(arrived[name]) is np.ndarray
        np.testing.assert_array_equal(arrived[name], np.asarray(array), strict=True)
    assert arrived["again"] is arrived["large"]
    assert arrived["large"].flags.writeable and not arrived["guarded"].flags.writeable
    assert arrived["by column"].flags.f_contiguous


def test_a_selection_travels_without_the_other_rows():
    assert len(sent(Selection(np.zeros((1000, 100)), np.arange(2)))) < 5000


def test_a_parcel_that_is_cut_short_is_not_taken_for_whole():
    with pytest.raises(EOFError):
        PackedTask.receive(io.BufferedReader(io.BytesIO(sent(np.ones(100_000))[:-1])))
