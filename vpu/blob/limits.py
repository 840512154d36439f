"""The checks that keep an untrusted blob inside its arenas, and its run within bounds."""

import math
from collections.abc import Iterator

from mo.errors import ModelError
from vpu.blob.cost import multiply_adds, window_reads
from vpu.blob.findings import Finding
from vpu.blob.flow import loop_faults, sections
from vpu.blob.model import Blob, Record
from vpu.blob.tensors import Buffer, Location
from vpu.stages.base import is_output

# Each is well above what fits the 512 MiB of the larger Myriad X part, or runs on it in seconds.
MAX_MEMORY = 1 << 30  # bytes, for inputs, outputs and scratch together
MAX_ELEMENTS = 1 << 27  # of one tensor
MAX_WORK = 5 * 10**11  # multiply-adds of one run, or their equivalent in time

_MOST_LISTED = 20
_WORK_OF_ELEMENT = 50
_WORK_OF_STAGE = 2 * 10**6

_ARENA_FIELDS = {
    Location.INPUT: "input_area_size",
    Location.OUTPUT: "output_area_size",
    Location.BSS: "bss_size",
    Location.CMX: "cmx_slices",
}


def fatal_faults(blob: Blob) -> list[Finding]:
    """Why the blob can be neither run nor analysed further."""
    faults = [*_memory_faults(blob), *loop_faults(blob)]
    for index, record in blob.all_records():
        for role, buffer in record.operands():
            for cause in _buffer_faults(blob, role, buffer):
                faults.append(Finding.at(index, record, f"{role} {cause}"))
    return faults or list(_work_faults(blob))


def refuse_fatal_faults(blob: Blob) -> None:
    if faults := fatal_faults(blob):
        listed = "".join(f"\n  {fault}" for fault in faults[:_MOST_LISTED])
        if len(faults) > _MOST_LISTED:
            listed += f"\n  and {len(faults) - _MOST_LISTED} more, which vpu verify lists"
        raise ModelError(f"the blob is damaged or too large:{listed}", hint="compile it again")


def _memory_faults(blob: Blob) -> Iterator[Finding]:
    sizes = {location: blob.area_size(location) for location in _ARENA_FIELDS}
    for location in (Location.INPUT, Location.OUTPUT):
        ports = blob.ports(location)
        separate = sum(port.descriptor.byte_size for port in ports) * blob.batch
        sizes[location] = max(sizes[location], separate)
        for port in ports:
            if port.descriptor.element_count * port.descriptor.dtype.size > port.descriptor.span:
                place = f'{location.name.lower()} "{port.name}"'
                yield Finding(place, f"strides {port.descriptor.strides} make elements overlap")
    if (total := sum(sizes.values())) > MAX_MEMORY:
        field = _ARENA_FIELDS[max(sizes, key=sizes.__getitem__)]
        yield Finding("header", f"{field} brings memory to {total:,} bytes, over {MAX_MEMORY:,}")


def _buffer_faults(blob: Blob, role: str, buffer: Buffer) -> Iterator[str]:
    descriptor, address = buffer.descriptor, buffer.address
    if descriptor.span > (room := blob.room_at(address)):
        yield (
            f"leaves its arena: at offset {address.offset}, dims {descriptor.dims} and strides "
            f"{descriptor.strides} span {descriptor.span} bytes, but {address.location.name} "
            f"has {room + address.offset} in all"
        )
    elif math.prod(max(dim, 1) for dim in descriptor.dims) > MAX_ELEMENTS and role != "tmp":
        yield f"has dims {descriptor.dims}, over the limit of {MAX_ELEMENTS:,} elements"
    if buffer.dims_address and blob.room_at(buffer.dims_address) < 4 * descriptor.rank:
        yield f"has its dims offset at {buffer.dims_address}, outside the arena"
    if is_output(role) and address.location is Location.BLOB:
        yield "is written, but its location is the constants"


def _work(blob: Blob, record: Record, is_repeated: bool) -> int:
    elements = window_reads(record)
    for role, buffer in record.operands():
        if buffer.dims_address and is_repeated:  # assume the most, or a loop could hide any amount
            elements += blob.room_at(buffer.address) // buffer.descriptor.dtype.size
        elif role != "tmp":
            elements += max(buffer.descriptor.element_count, 0)
    return _WORK_OF_STAGE + _WORK_OF_ELEMENT * elements + multiply_adds(record)


def _work_faults(blob: Blob) -> Iterator[Finding]:
    total = blob.bss_size * blob.batch
    for section in sections(blob):
        for index, record in section.records:
            runs = section.repeats * blob.batch
            total += _work(blob, record, runs > 1) * runs
            if total > MAX_WORK:
                cause = f"its sizes, {section.repeats} iterations and a batch of {blob.batch}"
                yield Finding.at(index, record, f"{cause} bring the work over {MAX_WORK:.0e} steps")
                return
    if blob.batch * _WORK_OF_STAGE > MAX_WORK:
        yield Finding("header", f"batch is {blob.batch}")
