"""Keeping mapped weights out of the process's memory once they have been read."""

import contextlib
import mmap
from typing import Any

from mo.ir.types import Array

_FEWEST_BYTES = 1 << 18  # less is not worth the system call


def release(data: Array | memoryview) -> None:
    """If `data` is large and lies in a mapped file, unmap the pages read from that file so far.

    Nothing is lost: a page comes back when it is next read. Even a glance at each tensor calls
    for this, since the system may map megabytes for one byte.
    """
    if data.nbytes < _FEWEST_BYTES or not hasattr(mmap, "MADV_DONTNEED"):
        return
    owner: Any = data
    while owner is not None and not isinstance(owner, mmap.mmap):
        owner = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)
    # A mapping that can be written may hold changes that its file does not.
    if owner is not None and memoryview(owner).readonly:
        with contextlib.suppress(OSError):  # locked pages stay
            owner.madvise(mmap.MADV_DONTNEED)
