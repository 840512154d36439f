"""The Intel backend: OpenVINO 2021.4's Myriad compiler, run in an environment of its own."""

from vpu.intel.backend import compile_graph
from vpu.intel.environment import SetupError
from vpu.intel.process import Compiler, IntelRefusal, Settings, shared_compiler

__all__ = ["Compiler", "IntelRefusal", "Settings", "SetupError", "compile_graph", "shared_compiler"]
