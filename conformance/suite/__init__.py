"""The conformance suite, as pytest modules: `pytest --pyargs conformance`."""
