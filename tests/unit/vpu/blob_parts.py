"""Single buffers, records and ports, for the checks that need no whole network."""

from dataclasses import replace

from vpu.blob import Address, Blob, Buffer, DataType, Descriptor, Location, Record, lay_out_ports
from vpu.blob.verify import verify


def scratch(*shape, dtype=DataType.FP16, at=0, **layout):
    return Buffer(Descriptor.compact(dtype, shape, **layout), Address(Location.BSS, at))


def sized_later(buffer, at=0):
    """The same, with dims that an earlier stage writes."""
    return replace(buffer, dims_address=Address(Location.BSS, at))


def strided(buffer, *strides):
    return replace(buffer, descriptor=replace(buffer.descriptor, strides=strides))


def record(stage, *buffers, **more):
    return Record(stage, buffers, **more)


def blob_of(*records, inputs=None, outputs=None, **header):
    """A port is given by its descriptor, or by its shape if it is FP16."""
    sides = (
        {
            name: port if isinstance(port, Descriptor) else Descriptor.compact(DataType.FP16, port)
            for name, port in (ports or {}).items()
        }
        for ports in (inputs, outputs)
    )
    return replace(Blob(*map(lay_out_ports, sides), records, b"", 0, 4, 2), **header)


def faults(blob):
    return [str(fault) for fault in verify(blob).faults]
