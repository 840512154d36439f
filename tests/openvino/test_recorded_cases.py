"""The recorded answers that judge the domain org.openvinotoolkit are what OpenVINO gives today."""

import numpy as np

from conformance.cases.onnx.openvino import RECORDING, ask_openvino

ADVICE = "write it again with conformance.cases.onnx.openvino.record"


def test_the_recording_is_current(tmp_path):
    answers = ask_openvino(tmp_path)
    with np.load(RECORDING) as recorded:
        assert sorted(recorded) == sorted(answers), ADVICE
        for key, answer in answers.items():
            np.testing.assert_allclose(recorded[key], answer, 1e-5, 1e-5, err_msg=key)
