import contextlib
import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("CI", "true")

# Hypothesis mixes the literals of every loaded module into its draws, and has no setting for it.
# A seeded property would then change with unrelated edits, and with the tests that ran before it.
with contextlib.suppress(ImportError, AttributeError):
    from hypothesis.internal.conjecture import providers

    _none = providers._local_constants
    providers._get_local_constants = lambda: _none
