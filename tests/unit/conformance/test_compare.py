import math

import numpy as np
import pytest

from conformance.compare import assert_close, compare, compare_tensor, worst

NAN, INF = math.nan, math.inf


def test_error_is_the_worst_gap_over_the_largest_expected_magnitude():
    found = compare_tensor("y", [[1.0, 2.5], [3.0, -10.0]], [[1.0, 2.0], [3.25, -10.0]])
    assert found.error == 0.05
    assert str(found) == '"y": error 0.05, at [0, 1] expected 2, got 2.5'
    assert found.within(0.05)
    assert not found.within(0.049)


def test_a_gain_error_is_seen():
    expected = np.linspace(-1, 1, 9)
    assert compare_tensor("y", 1.5 * expected, expected).error == 0.5


def test_an_output_near_zero_has_an_allowance_but_can_still_fail():
    assert compare_tensor("y", [2e-9], [1e-9]).error == pytest.approx(1e-6)
    assert compare_tensor("y", [0.5], [0.0]).error == 500
    assert compare_tensor("y", [2e-9], [1e-9], floor=0).error == 1
    assert compare_tensor("y", [1e-9], [0.0], floor=0).error == INF


@pytest.mark.parametrize(
    ("got", "expected"), [(NAN, 1.0), (1.0, NAN), (INF, 1.0), (1.0, INF), (-INF, INF), (NAN, INF)]
)
def test_no_tolerance_excuses_a_wrong_nan_or_infinity(got, expected):
    assert not compare_tensor("y", [got, 5.0], [expected, 5.0]).within(INF)


def test_matching_nans_and_infinities_do_not_hide_the_rest():
    assert compare_tensor("y", [NAN, INF, 2.0], [NAN, INF, 2.0]).error == 0
    assert compare_tensor("y", [NAN, INF, 3.0], [NAN, INF, 2.0]).error == 0.5


def test_integers_must_be_equal_even_where_floats_cannot_tell_them_apart():
    assert not compare_tensor("y", [2**62 + 1], [2**62]).within(1)
    assert not compare_tensor("y", [True], [False]).within(INF)


def test_unsigned_integers_do_not_wrap():
    found = compare_tensor("y", np.uint8([199]), np.uint8([200]), strict=False)
    assert found.error == 0.005
    assert found.within(0.01)


def test_shapes_are_never_broadcast():
    assert not compare_tensor("y", np.ones((1, 3)), np.ones(3), strict=False).within(INF)


def test_types_count_only_when_strict():
    assert "float16, not float32" in compare_tensor("y", np.float16(1), np.float32(1)).detail
    assert compare_tensor("y", np.float16(1), np.float32(1), strict=False).within(0)


def test_scalars_and_empty_tensors():
    assert compare_tensor("y", 3.0, 2.0).error == 0.5
    assert compare_tensor("y", np.zeros((0, 4)), np.zeros((0, 4))).within(0)


def test_missing_and_extra_outputs_are_mismatches():
    found = compare({"a": 1.0, "c": 1.0}, {"a": 1.0, "b": 1.0})
    assert [(d.name, d.is_mismatch) for d in found] == [("a", False), ("b", True), ("c", True)]
    assert worst(found).name == "b"


def test_the_assertion_lists_only_the_faults():
    assert_close({"a": 1.001}, {"a": 1.0}, 1e-2)
    with pytest.raises(AssertionError, match=r'ir differs by more than 0\.01:\n  "b": error 1,'):
        assert_close({"a": 1.0, "b": 2.0}, {"a": 1.0, "b": 1.0}, 1e-2, label="ir")
