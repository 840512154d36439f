"""The Myriad X blob: its data model, and reading and writing its bytes."""

from vpu.blob.model import SHAPE_SUFFIX, Blob, ConstantPool, Port, Record, lay_out_ports
from vpu.blob.reader import BlobSource, read
from vpu.blob.tensors import ABSENT, Address, Buffer, DataType, Descriptor, Location
from vpu.blob.writer import write

__all__ = [
    "ABSENT",
    "SHAPE_SUFFIX",
    "Address",
    "Blob",
    "BlobSource",
    "Buffer",
    "ConstantPool",
    "DataType",
    "Descriptor",
    "Location",
    "Port",
    "Record",
    "lay_out_ports",
    "read",
    "write",
]
