"""OpenVINO's operations, under the names and with the attributes of its specification.

A class without a number is the one form that importers, rules and compilers deal in. A numbered
class, such as MaxPool8, is a later version that is built only for what the plain one cannot say.
"""

from mo.ir.leaves import *
from mo.ops.activation import *
from mo.ops.arithmetic import *
from mo.ops.cast import *
from mo.ops.control import *
from mo.ops.convolution import *
from mo.ops.ctc import *
from mo.ops.detection import *
from mo.ops.detectron import *
from mo.ops.fourier import *
from mo.ops.generation import *
from mo.ops.indexing import *
from mo.ops.legacy import *
from mo.ops.logic import *
from mo.ops.matrix import *
from mo.ops.movement import *
from mo.ops.normalization import *
from mo.ops.pooling import *
from mo.ops.priors import *
from mo.ops.quantization import *
from mo.ops.recurrent import *
from mo.ops.reduction import *
from mo.ops.regions import *
from mo.ops.resize import *
from mo.ops.sampling import *
from mo.ops.scatter import *
from mo.ops.shape import *
from mo.ops.unary import *
from mo.ops.window import Window as Window
from mo.ops.yolo import *
