"""On each side of a choice that the ONNX importer makes, the result is the judge's."""

import pytest

import mo
from conformance.compare import assert_close
from mo.convert import import_model
from mo.options import Options
from tests.support.onnx_forms import FORMS, example

TOLERANCES = {"float16": 2e-3, "float64": 1e-12}


@pytest.mark.filterwarnings("ignore::mo.console.Notice")
@pytest.mark.parametrize("name", FORMS)
def test_a_form_gives_what_its_judge_does(name):
    model, inputs, expected, *_ = example(name)
    got = mo.run(import_model(model, Options()), inputs)
    assert_close(got, expected, TOLERANCES.get(next(iter(expected.values())).dtype.name, 2e-5))
