"""OpenVINO's operations, under the names and with the attributes of its specification.

A class without a number is the one form that importers, rules and compilers deal in. A numbered
class, such as MaxPool8, is a later version that is built only for what the plain one cannot say.
"""

from mo.ir.leaves import *
from mo.ops.arithmetic import *
from mo.ops.cast import *
from mo.ops.indexing import *
from mo.ops.shape import *
