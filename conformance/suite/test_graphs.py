"""Random ONNX graphs agree with onnxruntime at every level, and each format round-trips."""

import pytest

from conformance.strategies.graph_property import check_graphs
from conformance.strategies.profile import first_seed, profile

_SHARD = 200  # graphs


@pytest.mark.parametrize("first", range(0, profile().graphs, _SHARD))
def test_random_graphs_agree_at_every_level(first: int) -> None:
    start = first_seed() * profile().graphs + first
    passed, failures = check_graphs(range(start, start + _SHARD))
    assert not failures, "\n\n".join(failures)
    # Refusing a graph is no disagreement, but refusing many would leave nothing tested.
    assert passed["ir"] >= 0.9 * _SHARD, passed
    assert passed["vpu"] >= 0.7 * _SHARD, passed
