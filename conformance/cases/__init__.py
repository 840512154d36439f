"""Generated per-op cases. Each sub-package declares those of one framework, by op family."""

import functools
import importlib
import pkgutil

from conformance.cases.case import DECLARATIONS, Case


@functools.cache
def all_cases() -> tuple[Case, ...]:
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        if module.name.count(".") > __name__.count(".") + 1:
            importlib.import_module(module.name)
    found = {case.id: case for declaration in DECLARATIONS for case in declaration.cases()}
    return tuple(sorted(found.values(), key=lambda case: (case.framework, case.op)))
