"""Forms of stage that Intel's compiler is not known to emit, and so firmware may not accept."""

import math
from collections.abc import Iterator

from vpu import hardware
from vpu.blob.model import Record
from vpu.blob.tensors import AXIS_C, AXIS_H, AXIS_N, AXIS_W, DataType, Descriptor, Location
from vpu.stages import activation, convolution, elementwise, movement
from vpu.stages.base import Stage
from vpu.stages.detection import ROIAlign, ROIAlignMode, ROIAlignStep
from vpu.stages.nce import HwDescriptor, HwOperation, HwPoolType, MyriadXHwOp
from vpu.stages.traits import Types

FP16, S32 = DataType.FP16, DataType.S32

_FIXED_SHAPES_ONLY = (
    *(activation.Tanh, activation.Erf, activation.Elu, activation.SoftPlus),
    *(activation.Gelu, activation.HSwish, activation.Mish, activation.Swish),
)
_PLAIN_AVERAGE = ROIAlignMode.AVERAGE, ROIAlignStep.PLAIN


def unknown_forms(record: Record) -> Iterator[str]:
    stage = record.stage
    if stage.traits.carries_code:
        yield "it carries code of its own, which is not checked"
        return
    operands = {role: buffer.descriptor for role, buffer in record.operands() if role != "tmp"}
    forms = [
        *_types(stage, operands),
        stage.unseen_form(),
        *_layouts(record, operands),
        *_special_cases(record, operands),
    ]
    if not stage.traits.seen:
        forms.insert(0, "this stage")
    yield from (f"Intel's compiler is not known to emit {form}" for form in forms if form)
    if isinstance(stage, MyriadXHwOp) and stage.descriptors:
        yield from _nce_hazards(stage.descriptors[0], record)
    if doubt := stage.doubt():
        yield doubt


def _types(stage: Stage, operands: dict[str, Descriptor]) -> Iterator[str]:
    types, known = {descriptor.dtype for descriptor in operands.values()}, stage.traits.types
    if known is Types.ANY:
        return
    if not types <= {FP16, S32}:
        yield "arithmetic on types other than FP16 and S32"
    elif isinstance(stage, elementwise.Eltwise):
        a, y = operands["a"].dtype, operands["y"].dtype
        may_differ = isinstance(stage, elementwise.Select) or (
            a is FP16 and isinstance(stage, elementwise.Comparison)
        )
        if a is S32 and known is Types.FP16:
            yield "this stage on S32"
        elif a is not y and not may_differ:
            yield f"this stage from {a.name} to {y.name}"
    elif S32 in types and known is Types.FP16:
        yield "this stage on S32"


def _layouts(record: Record, operands: dict[str, Descriptor]) -> Iterator[str]:
    stage = record.stage
    x, y = operands.get("x", operands.get("a")), operands.get("y")
    if x is None or y is None:
        return
    if x.rank == y.rank and x.order != y.order and not stage.traits.reorders:
        yield f"this stage from {x} to another order"
    if isinstance(stage, convolution.Window) and "w" in operands and x.dim(AXIS_N) > 1:
        yield "a convolution of more than one image"
    if isinstance(stage, convolution.Conv | convolution.Im2ColConvolution):
        usual = _usual_convolution(stage, x, y)
        if not isinstance(stage, usual):
            yield f"{stage.name} for this kernel and layout; it takes {usual.name}"


def _special_cases(record: Record, operands: dict[str, Descriptor]) -> Iterator[str]:
    """Where Intel's compiler turns to another stage or form, or refuses."""
    stage, x, y = record.stage, operands.get("x"), operands.get("y")
    has_bounds = isinstance(stage, activation.Clamp | elementwise.Eltwise)
    if has_bounds and math.inf in (abs(getattr(stage, bound)) for bound in ("min", "max")):
        yield "a bound of infinity; it takes the largest float"
    if isinstance(stage, movement.Concat) and not any(b.dims_address for b in record.buffers):
        yield "Concat with fixed shapes"
    if isinstance(stage, _FIXED_SHAPES_ONLY) and any(b.dims_address for b in record.buffers):
        yield "this stage on a run-time shape"
    if x is None or y is None:
        return
    if isinstance(stage, convolution.MaxPool) and y.dim(AXIS_H) == y.dim(AXIS_W) == 1:
        reach = stage.kernel_x - stage.pad_left, stage.kernel_y - stage.pad_top
        if reach[0] >= x.dim(AXIS_W) and reach[1] >= x.dim(AXIS_H):
            yield "MaxPool with one window over the whole image; it takes GlobalMaxPool"
    if isinstance(stage, ROIAlign) and (stage.mode, stage.step) == _PLAIN_AVERAGE:
        is_fixed = not record.buffers[0].dims_address
        if is_fixed and x.dim(AXIS_W) >= hardware.REPACKED_WIDTH:
            yield "an averaging ROIAlign on so wide an image, without repacking it"


def _usual_convolution(stage: convolution.Convolution, x: Descriptor, y: Descriptor) -> type[Stage]:
    inputs, outputs = x.dim(AXIS_C), y.dim(AXIS_C)
    kernel = (stage.kernel_x, stage.kernel_y)
    is_direct = (
        not x.is_channel_minor
        or stage.has_narrow_weights(True, inputs, outputs)
        or (kernel == (1, 1) and stage.dilation_x == stage.dilation_y == 1)
        or (kernel == (3, 3) and inputs > 3)
    )
    return convolution.Conv if is_direct else convolution.Im2ColConvolution


def _nce_hazards(first: HwDescriptor, record: Record) -> Iterator[str]:
    buffers = dict(record.operands())
    if "w" in buffers and buffers["w"].address.location is not Location.BLOB:
        yield "Intel's compiler is not known to emit weights that are computed at run time"
    if first.operation != HwOperation.POOL or "x" not in buffers:
        return
    average, kernel = first.pool_type == HwPoolType.AVERAGE, (first.kernel_y, first.kernel_x)
    size = tuple(map(buffers["x"].descriptor.dim, (AXIS_H, AXIS_W)))
    if hardware.pool_fails(average, kernel, first.stride, size):
        yield "Intel's source says that the NCE fails or hangs on this pool"
