"""`mo` as a process of its own, with the settings that a library must not choose for its host."""

import gc
import os
import sys

from mo.console import launch


def main() -> int:
    # As numpy loads, its BLAS starts a thread for each core. They spin, and have no work here.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
    # Nearly all that a conversion allocates lives to its end, so collecting only costs time.
    gc.disable()
    try:
        return launch("mo.cli")
    finally:
        gc.freeze()  # or the interpreter would take the graphs apart as it exits


if __name__ == "__main__":
    sys.exit(main())
