"""Model Optimizer's notations, and the preprocessing that they ask for."""

import numpy as np
import pytest

import mo
from mo import syntax
from mo.builder import Builder
from mo.console import Notice
from mo.ir import DType, TensorType
from mo.options import Options
from mo.preprocess import Preprocessing
from tests.support.models import noise

pytestmark = pytest.mark.filterwarnings("error::mo.console.Notice")


def specs(**options):
    return [
        (s.name, s.shape, s.dtype and s.dtype.name, None if s.value is None else s.value.tolist())
        for s in syntax.cuts_of(Options(**options)).inputs
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"input": ("x", [1, 2])}, [("x", (1, 2), None, None)]),
        ({"input": ("x", "y")}, [("x", None, None, None), ("y", None, None, None)]),
        ({"input": ["x", [3, 4]]}, [("x", None, None, None), (None, (3, 4), None, None)]),
        ({"input": (1, None, 0)}, [(None, (1, None, 0), None, None)]),
        ({"input": "x{U8}[2], ,y[]"}, [("x", (2,), "u8", None), ("y", (), None, None)]),
        ({"input": "x->1,y->[1]"}, [("x", None, None, 1), ("y", None, None, [1])]),
        ({"input": "x->True,y->false"}, [("x", None, None, True), ("y", None, None, False)]),
        ({"input": "x->1 2.5"}, [("x", None, None, [1, 2.5])]),
        ({"input_shape": np.array([2, -1])}, [(None, (2, None), None, None)]),
        ({"input_shape": f"[{2**63 - 1}]"}, [(None, (2**63 - 1,), None, None)]),
        ({"input": "x", "input_shape": "2,3"}, [("x", (2, 3), None, None)]),
        (
            {"input": "x,y", "input_shape": "2,3"},
            [("x", (2,), None, None), ("y", (3,), None, None)],
        ),
        (
            {"input": "k->1,x", "input_shape": "[2]"},
            [("x", (2,), None, None), ("k", None, None, 1)],
        ),
        (
            {"input": "k[1]{i32},x", "freeze_placeholder_with_value": "k->7"},
            [("x", None, None, None), ("k", (1,), "i32", 7)],
        ),
        ({"batch": 1, "input_shape": ""}, []),
    ],
    ids=str,
)
def test_inputs_are_read_as_meant(options, expected):
    assert specs(**options) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"a": [1, 2], "b": 3}, [("a", [1, 2]), ("b", [3])]),
        ("1,2.5", [(None, [1, 2.5])]),
        ([1, 2], [(None, [1, 2])]),
        ([[1], [2]], [(None, [1]), (None, [2])]),
        ("a [1 2],(3)", [("a", [1, 2]), (None, [3])]),
    ],
    ids=str,
)
def test_means_are_read_as_meant(given, expected):
    assert syntax.channel_values(given, "--mean_values") == expected


def passing(*shapes, dtype=DType.f32):
    """Its inputs x and z are its outputs y and w."""
    b = Builder()
    inputs = [b.parameter(n, TensorType(dtype, s)) for n, s in zip("xz", shapes, strict=False)]
    return b.graph(dict(zip("yw", inputs, strict=False)))


def steps(graph, **options):
    return Preprocessing(graph, Options(**options))


IMAGE = passing((1, 3, 4, 5))
MEAN, REVERSE = {"mean_values": "[1,2,3]"}, {"reverse_input_channels": True}


@pytest.mark.parametrize(
    ("shape", "options", "said"),
    [
        ((1, 3, 4, 5), {"input": "x{f32}", "layout": "nchw"}, None),
        ((1, 3, 4, 5), {"input": "x:0{u8}"}, "convert u8 to f32"),
        ((1, 3, 4, 5), {"input": "[1,3,4,5]{u8}"}, "convert u8 to f32"),
        ((1, 3, 4, 5), {"layout": {"x": "nchw->nhwc"}}, "transpose by [0, 3, 1, 2]"),
        (
            (1, 3, 4, 5),
            {"source_layout": "?c??", "target_layout": "...c"},
            "transpose by [0, 3, 1, 2]",
        ),
        ((1, 3, 4, 5), {"mean_values": 7, "scale": 1}, "subtract [7], then divide by [1]"),
        ((1, 2), {"scale_values": "x:0[0.1,0.01]"}, "divide by [0.1, 0.01] along axis 1"),
        ((1, 2), {"scale_values": "-2"}, "divide by [-2]"),
        ((1, 2), {"scale": -0.5, "batch": 2, "layout": "nc"}, "divide by [-0.5]"),
        ((3,), MEAN, "subtract [1, 2, 3] along axis 0"),
        ((3, 3), MEAN, "subtract [1, 2, 3] along axis 1"),
        ((3, 3, 5), MEAN, "subtract [1, 2, 3] along axis 0"),
        ((4, 3, 3), MEAN, "subtract [1, 2, 3] along axis 2"),
        ((3, 4, 3, 3), MEAN, "subtract [1, 2, 3] along axis 3"),
        ((3, None, 3), MEAN | {"layout": "hcw"}, "subtract [1, 2, 3] along axis 1"),
        ((3, 4, 5), REVERSE, "reverse the channels on axis 0"),
        ((1, 3, 2, 4, 5), REVERSE, "reverse the channels on axis 1"),
        ((1, None, 4, 5), REVERSE | {"layout": "nchw"}, "reverse the channels on axis 1"),
    ],
    ids=str,
)
def test_the_steps_that_are_baked_in_are_described(shape, options, said):
    assert steps(passing(shape), **options).describe() == ([f'input "x": {said}'] if said else [])


@pytest.mark.parametrize(
    ("shape", "options", "note"),
    [
        ((2,), {"scale": 0.5}, "--scale divides, so 0.5 makes the input larger"),
        ((2,), {"scale": 0.01}, "--scale divides"),
        ((2,), {"scale_values": "[0.01,0.09]"}, 'so 0.09 makes the input "x" larger'),
        ((1, 3), REVERSE, "not reversed"),
        ((3, 1, 4, 5), REVERSE, "not reversed"),
        ((1, 1, None, None), REVERSE, "not reversed"),
        ((1, 4, 3, 3), REVERSE | {"layout": "nchw"}, "has 4 channels, not three"),
    ],
    ids=str,
)
def test_a_doubtful_option_gets_one_note(shape, options, note):
    with pytest.warns(Notice, match=note) as notes:
        steps(passing(shape), **options)
    assert len(notes) == 1


@pytest.mark.parametrize(
    ("graph", "options", "cause"),
    [
        (IMAGE, {"input": "x[1],z", "input_shape": "[1],[1]"}, "in both --input and --input_shape"),
        (
            IMAGE,
            {"input": "x", "input_shape": "[1],[1]"},
            "names 1 inputs, but --input_shape has 2",
        ),
        (IMAGE, {"freeze_placeholder_with_value": "x"}, "no value to freeze"),
        (IMAGE, {"input_shape": "[-2]"}, "is not a shape"),
        (IMAGE, {"input_shape": f"[{2**63}]"}, "is not a shape"),
        (IMAGE, {"input_shape": [1.5]}, "is not a shape"),
        (IMAGE, {"input_shape": "[1,"}, "lacks a bracket"),
        (IMAGE, {"mean_values": "[a]"}, '"a" is not a number'),
        (IMAGE, {"mean_values": "[1],[2]"}, "has 2 entries"),
        (IMAGE, {"mean_values": "x[1],[2]"}, "no --mean_values input"),
        (IMAGE, {"mean_values": "[1,nan,3]"}, "must be finite"),
        (IMAGE, {"scale_values": "0"}, "scale not 0"),
        (IMAGE, {**MEAN, "scale_values": "[1,2]"}, "cannot tell on which axis"),
        (IMAGE, {**MEAN, "layout": "nhwc"}, "cannot tell on which axis"),
        (IMAGE, {"layout": "x()"}, "is not a layout"),
        (IMAGE, {"layout": "nchw->nhwd"}, "does not fit"),
        (IMAGE, {"layout": "nchh"}, "does not fit"),
        (IMAGE, {"target_layout": "nhwc"}, "needs one source layout"),
        (IMAGE, {"layout": "nchw->nhwc", "target_layout": "nhwc"}, "at most one target"),
        (IMAGE, {"layout": "cnhw", "batch": 2}, "--batch sets axis 0"),
        (passing(()), MEAN, "cannot tell on which axis"),
        (passing((3,), dtype=DType.i32), MEAN, "can have no mean or scale"),
        (passing((3,), dtype=DType.i32), {"scale": 2}, "can have no mean or scale"),
        (passing((3,), (3,)), {"input": "x,q", "mean_values": "[1],[2]"}, "has 2 entries"),
    ],
    ids=str,
)
def test_a_wrong_option_names_its_cause(graph, options, cause):
    with pytest.raises(mo.ModelError, match=cause):
        steps(graph, **options)


def test_one_list_goes_to_the_one_input_that_is_named():
    planned = steps(passing((3,), (3,)), input="z", mean_values="[1]")
    assert planned.describe() == ['input "z": subtract [1]']


@pytest.mark.parametrize("options", [MEAN, {"scale_values": "[2,4,8]"}, {"scale": 2}, REVERSE])
def test_the_original_model_can_be_fed_and_read_like_the_baked_one(options):
    planned = steps(IMAGE, layout="x(nchw->nhwc),y(nchw->wnch)", **options)
    assert planned.describe()[1:] == ['output "y": transpose by [3, 0, 1, 2]']
    inputs = {"x": noise(1, 4, 5, 3)}
    expected = planned.from_original(mo.run(IMAGE, planned.to_original(inputs)))["y"]
    np.testing.assert_allclose(mo.run(planned.bake(), inputs)["y"], expected, 1e-6, strict=True)
