import gc
import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("CI", "true")

# Python's collector would spend a sixth of the time on walking the modules and the test items.
gc.set_threshold(20_000)


def pytest_collection_finish():
    gc.freeze()
