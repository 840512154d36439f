"""Loading the user's own ops and importer rules, which register themselves when imported."""

import importlib
import runpy
import sys
from collections.abc import Iterable
from pathlib import Path

from mo.errors import ModelError

_loaded: set[Path] = set()


def load_extensions(names: Iterable[str]) -> None:
    """Run each Python file, each one in a folder, or each importable module, once."""
    for name in names:
        path = Path(name).resolve()
        files = sorted(path.glob("*.py")) if path.is_dir() else [path]
        if not files or (path.is_file() and path.suffix.lower() != ".py"):
            raise ModelError(f"--extensions {name}: it holds no Python file")
        try:
            if not path.exists():
                _import_module(name)
                continue
            for file in files:
                if file not in _loaded:
                    runpy.run_path(str(file))
                    _loaded.add(file)
        except Exception as error:  # the user's code can fail in any way
            raise ModelError(f"--extensions {name}: {type(error).__name__}: {error}") from error


def _import_module(name: str) -> None:
    sys.path.insert(0, "")  # as `python -m` would, which a console script does not
    try:
        importlib.import_module(name)
    finally:
        sys.path.remove("")
