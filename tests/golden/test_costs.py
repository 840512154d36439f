"""What the compiler's blobs cost on the chip is as golden/costs.tsv has it.

A blob with a needless copy, a lost fusion or twice the tiles is still right, and passes all else.
A row ends in a digest of the stage listing: users' baselines hold that, and the firmware reads
fields that the simulator may ignore.
"""

import hashlib
import random
from collections import Counter

import numpy as np
import pytest

import vpu
from conformance.checking.baseline import _WEIGHTS
from conformance.generate import networks
from tests.golden import limits
from tests.support.data import CASES, blob_case
from tests.support.selections import SELECTIONS, selecting
from vpu.blob import Location
from vpu.blob.listing import listing
from vpu.compiler.layers import Window
from vpu.compiler.nce.plan import Problem, plan_convolution
from vpu.hardware import tile_limit

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

TABLE = "costs.tsv"
DRAWN = {"convolutions": 60, "poolings": 30, "networks": 60, "loops": 15, "networks_on_shaves": 20}
MODELS = [
    *CASES,
    *(f"selections/{name}" for name in SELECTIONS),
    *(f"{kind}/{seed}" for kind, count in DRAWN.items() for seed in range(count)),
]
LIMITS = {f"limits/{name}": subject for name, subject in limits.LIMITS.items()}
PLANS = {"plans/{}x{}x{}_to_{}_k{}_s{}_cmx{}".format(*row): row for row in limits.CONVOLUTIONS}
NAMES = [*MODELS, *LIMITS, *PLANS]


def compiled(name):
    if name in CASES:
        return vpu.compile_model(blob_case(name).model, **blob_case(name).options)
    kind, _, key = name.partition("/")
    if kind == "selections":
        return vpu.compile_model(selecting(SELECTIONS[key]))
    rng = random.Random(name)
    model = getattr(networks, kind.removesuffix("_on_shaves"))(rng.randint).model
    if kind.endswith("_on_shaves"):
        orders = {f"interleave_{side}": bool(rng.randint(0, 1)) for side in ("in", "out")}
        return vpu.compile_model(model, hw=False, ip=rng.choice(["FP16", None]), **orders)
    return vpu.compile_model(model, shaves=rng.choice([1, 2, 4, None]))


def cost(blob):
    stages = Counter(record.stage.name for _, record in blob.all_records())
    listed = " ".join(f"{name}*{count}" for name, count in sorted(stages.items()))
    injected = stages.total() - len(blob.records)
    shaves = sum(record.shaves for record in blob.records)
    on_chip = sum(b.address.location is Location.CMX for r in blob.records for b in r.buffers)
    memory = f"{on_chip} in CMX; {blob.bss_size} scratch; {len(blob.constants)} constant"
    digest = hashlib.sha256(_WEIGHTS.sub("", listing(blob)).encode()).hexdigest()[:8]
    return f"{listed}; {injected} injected; {shaves} SHAVEs; {memory}; listing {digest}"


@pytest.mark.parametrize("name", MODELS)
def test_cost(name, table, monkeypatch):
    # Weights decide which layers are rescaled, and a drawn scalar is a stage's parameter.
    monkeypatch.setattr(np.random, "default_rng", limits.Steady)
    table(name, cost(compiled(name)))


@pytest.mark.parametrize("name", LIMITS)
def test_cost_at_a_limit(name, table):
    shape, body, *options = LIMITS[name]
    table(name, cost(vpu.compile_model(limits.model(shape, body), **dict(*options))))


@pytest.mark.parametrize("name", PLANS)
def test_plan(name, table):
    *image, outputs, kernel, stride, slices = PLANS[name]
    window = Window(kernel, stride, kernel // 2, kernel // 2)
    problem = Problem((1, *image), outputs, window, window, False, tile_limit(slices))
    plan = plan_convolution(problem)
    inputs, bands = ("+".join(str(len(p)) for p in parts) for parts in (plan.slices, plan.bands))
    rows, columns = ("+".join(str(span.size) for span in spans) for spans in plan.grid)
    mode = problem.mode(len(plan.slices[0]), len(plan.bands[0]))
    cuts = f"inputs {inputs}; outputs {bands}; rows {rows}; columns {columns}"
    table(name, f"{plan.stages} stages; {cuts}; mode {mode.number}, {mode.cost:.2f} cycles")
