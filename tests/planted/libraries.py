"""What every child process starts from. Loading it costs more than most catches do."""

import gc
import importlib

from hypothesis import given, settings
from hypothesis import strategies as st

for name in ("ml_dtypes", "numpy.testing", "onnx.parser", "onnxruntime", "pdb", "pytest"):
    importlib.import_module(name)


@settings(database=None)
@given(st.integers(0, 1000))
def _warm_up(number):
    """At its first draws, hypothesis looks through every module that is loaded."""


_warm_up()
gc.freeze()  # or each collection in a child would copy these pages
