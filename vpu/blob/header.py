"""The fixed parts of the container."""

import struct

from mo.formats.files import BLOB_SIGNATURE
from vpu.stages.fields import Fields

# Shaped like an ELF32 header, and never read by anything that we know of.
PREAMBLE = struct.pack("<4s12xHHI16xH10x", BLOB_SIGNATURE, 1, 2, 2, 416)
MAGIC = 9709
STAGE_BORDER = 0x7F83FF19
NAME_ALIGNMENT = 16


class Header(Fields):
    magic: int
    file_size: int
    version_major: int
    version_minor: int
    input_count: int
    output_count: int
    stage_count: int
    input_area_size: int
    output_area_size: int
    batch: int
    bss_size: int
    cmx_slices: int
    shaves: int
    has_hardware_stages: bool
    has_shave_stages: bool
    has_dma_stages: bool
    input_table_offset: int
    output_table_offset: int
    stages_offset: int
    constants_offset: int


HEADER_END = len(PREAMBLE) + 80


def has_inline_shapes(version: tuple[int, int]) -> bool:
    """Version 5 keeps dims and strides inside each descriptor."""
    return version[0] == 5
