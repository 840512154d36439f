"""What every judge's script does with its folder of cases. It imports nothing of ours."""

import json
import sys
from pathlib import Path


def judge_all(judge):
    """Call `judge(folder)` for each case, then exit with the failures, if any."""
    failures = []
    for folder in sorted(Path(sys.argv[1]).iterdir()):
        try:
            judge(folder)
        except Exception as error:
            key = json.loads((folder / "case.json").read_text())["key"]
            failures.append(f"{key}: {str(error)[-300:]}")
    sys.exit("\n".join(failures) or 0)
