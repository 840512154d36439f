"""Where the folder of public models and Intel's blobs lies."""

import os
from pathlib import Path

if "MO_VPU_SHARED" not in os.environ:
    raise RuntimeError("set MO_VPU_SHARED to the folder that holds models/, hazards/ and myriad/")

SHARED = Path(os.environ["MO_VPU_SHARED"])
