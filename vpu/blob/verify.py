"""Static checks of a blob."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vpu import hardware
from vpu.blob.findings import Finding
from vpu.blob.flow import unwritten_reads
from vpu.blob.forms import unknown_forms
from vpu.blob.limits import fatal_faults
from vpu.blob.model import Blob, Record
from vpu.blob.nce import descriptor_faults, limit_faults
from vpu.blob.reader import BlobSource, read
from vpu.blob.tensors import ALIGNMENT, AXIS_H, Buffer, Location
from vpu.stages.base import Opaque, is_known, is_output
from vpu.stages.detection import DetectionOutput, StaticShapeNMS
from vpu.stages.nce import HwOperation, MyriadXHwOp
from vpu.stages.sequence import LoopEnd, LoopStart


class Verification(NamedTuple):
    faults: list[Finding]
    # What may be fine, but is not known to work on a device.
    warnings: list[Finding]


def verify(source: BlobSource) -> Verification:
    blob = read(source).upgraded()
    faults = fatal_faults(blob)
    can_follow_data = not faults
    faults += [*_resource_faults(blob), *_port_faults(blob)]
    warnings = list(_memory_warnings(blob))
    for index, record in blob.all_records():
        causes = [
            *_stage_faults(blob, record),
            *_nce_faults(record),
            *_detection_faults(blob, record),
        ]
        if can_follow_data:
            causes += _overlap_faults(record)
        faults += [Finding.at(index, record, cause) for cause in causes]
        warnings += [Finding.at(index, record, cause) for cause in unknown_forms(record)]
    if can_follow_data:
        faults += _flow_faults(blob)
    return Verification(faults, warnings)


def _resource_faults(blob: Blob) -> Iterator[Finding]:
    if not 1 <= blob.shaves <= hardware.SHAVES:
        yield Finding("header", f"shaves is {blob.shaves}, outside 1 to {hardware.SHAVES}")
    if not blob.shaves <= blob.cmx_slices <= hardware.CMX_SLICES:
        bounds = f"{blob.shaves} (one for each SHAVE) to {hardware.CMX_SLICES}"
        yield Finding("header", f"cmx_slices is {blob.cmx_slices}, outside {bounds}")


def _memory_warnings(blob: Blob) -> Iterator[Finding]:
    total = sum(blob.area_size(location) for location in Location if location is not Location.CMX)
    if total > hardware.MEMORY:
        yield Finding("header", f"the blob needs {total:,} bytes; a device has {hardware.MEMORY:,}")


def _port_faults(blob: Blob) -> Iterator[Finding]:
    for location in (Location.INPUT, Location.OUTPUT):
        end = 0
        for port in sorted(blob.ports(location), key=lambda port: port.offset):
            place = f'{location.name.lower()} "{port.name}"'
            if port.offset % ALIGNMENT:
                yield Finding(place, f"offset {port.offset} is no multiple of {ALIGNMENT}")
            if port.offset < end:
                yield Finding(place, f"offset {port.offset} is inside the tensor before it")
            end = max(end, port.end(blob.batch))


def _stage_faults(blob: Blob, record: Record) -> Iterator[str]:
    if not is_known(record.stage.code):
        yield f"type {record.stage.code} is no known stage"
    if record.shaves > blob.shaves:
        yield f"it takes {record.shaves} SHAVEs, but the header has {blob.shaves}"
    if len(record.injected) > 1 and blob.version[0] != 5:
        yield f"it has {len(record.injected)} injected stages, and only one is allowed"
    reserved = max(each.shaves for each in (record, *record.injected)) * hardware.CMX_SLICE_SIZE
    for role, buffer in record.operands():
        descriptor, address = buffer.descriptor, buffer.address
        size = descriptor.dtype.size
        if any(step % size for step in (address.offset, *descriptor.strides)):
            yield f"{role} is not aligned: {address} with strides {descriptor.strides}"
        if address.location is Location.CMX and address.offset < reserved:
            yield f"{role} is at {address}, in the first {reserved:,} bytes, which the SHAVEs use"
        if is_output(role) and address.location is Location.INPUT:
            yield f"{role} overwrites a network input"
        if is_output(role) and descriptor.element_count * size > descriptor.span > 0:
            yield f"{role} has strides {descriptor.strides}, which make its elements overlap"


def _nce_faults(record: Record) -> list[str]:
    stage = record.stage
    if not isinstance(stage, MyriadXHwOp):
        return []
    if any(descriptor.operation == HwOperation.FC for descriptor in stage.descriptors):
        return []  # too little is known of it; `unknown_forms` says so
    buffers = dict(record.operands())
    faults = list(descriptor_faults(stage, {role: b.descriptor for role, b in buffers.items()}))
    return faults or list(limit_faults(stage, buffers))


def _detection_faults(blob: Blob, record: Record) -> Iterator[str]:
    stage, operands = record.stage, {role: b.descriptor for role, b in record.operands()}
    if isinstance(stage, DetectionOutput) and "y" in operands:
        rows = operands["y"].dim(AXIS_H)
        if not 0 <= stage.keep_top_k <= rows:
            yield f"keep_top_k is {stage.keep_top_k}, outside 0 to the {rows} rows of y"
        if stage.decrease_label and stage.background != 0:
            yield f"it decreases labels, which needs the background at 0, not {stage.background}"
    if isinstance(stage, StaticShapeNMS) and "boxes" in operands:
        boxes = operands["boxes"].dim(AXIS_H)
        needed = hardware.nms_scratch(boxes, 0 if stage.has_tmp else blob.shaves)
        if (given := operands["tmp"].span if "tmp" in operands else 0) < needed:
            yield f"it has {given:,} bytes of scratch memory, and needs {needed:,}"


def _overlap_faults(record: Record) -> Iterator[str]:
    """Several SHAVEs share a stage's work, and an injected stage runs beside its host."""
    if isinstance(record.stage, Opaque | LoopStart | LoopEnd):
        return
    operands = record.operands()
    for (role, buffer), (other_role, other) in itertools.combinations(operands[:64], 2):
        is_written = any(is_output(name) or name == "tmp" for name in (role, other_role))
        if is_written and _overlap(buffer, other):
            yield f"{role} overlaps {other_role}"
    for injected in record.injected:
        for (role, buffer), (other_role, other) in itertools.product(operands, injected.operands()):
            if (is_output(role) or is_output(other_role)) and _overlap(buffer, other):
                yield f"{role} overlaps {other_role} of the injected {injected.stage.name}"


def _overlap(first: Buffer, second: Buffer) -> bool:
    if first.address._replace(offset=0) != second.address._replace(offset=0):
        return False
    ends = [buffer.address.offset + buffer.descriptor.span for buffer in (first, second)]
    spans = first.descriptor.span and second.descriptor.span
    if not spans or min(ends) <= max(first.address.offset, second.address.offset):
        return False
    arena = np.empty(max(ends), np.uint8)  # never touched, so it takes no memory
    views: list[NDArray[Any]] = [
        np.ndarray(d.dims, d.dtype.numpy, arena.data, buffer.address.offset, d.strides)
        for buffer, d in ((first, first.descriptor), (second, second.descriptor))
    ]
    return bool(np.may_share_memory(views[0], views[1], max_work=100_000))  # type: ignore[arg-type]


def _flow_faults(blob: Blob) -> list[Finding]:
    unwritten = [found.finding for found in unwritten_reads(blob)]
    buffers = [buffer for _, record in blob.all_records() for buffer in record.buffers]
    places = (place for buffer in buffers for place in (buffer.address, buffer.dims_address))
    if not any(place and place.location is Location.CMX for place in places):
        return unwritten
    lost = [found.finding for found in unwritten_reads(blob, shaves_overwrite_cmx=True)]
    known = set(unwritten)
    return unwritten + [
        finding._replace(message=f"{finding.message} since the SHAVEs took its CMX slices")
        for finding in lost
        if finding not in known
    ]
