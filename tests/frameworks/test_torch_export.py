import subprocess
import sys
from pathlib import Path

import numpy as np

from conformance.compare import assert_close
from conformance.runners import OnnxRuntime

EXAMPLE = Path(__file__).parents[2] / "examples/guarded_model"


def test_the_examples_model_is_what_its_script_exports(tmp_path):
    subprocess.run([sys.executable, EXAMPLE / "export.py"], cwd=tmp_path, check=True)
    inputs = {"image": np.random.default_rng(0).standard_normal((1, 3, 64, 64), np.float32)}
    fresh, kept = (
        OnnxRuntime(folder / "embedder.onnx").run(inputs) for folder in (tmp_path, EXAMPLE)
    )
    assert_close(fresh, kept, 1e-6)
    assert len(list(tmp_path.glob("pictures/*.png"))) == 3
