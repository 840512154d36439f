"""Changing the element type."""

from mo.ir import Array, DType, Op, TensorType, Value


class Convert(Op, opset=1):
    """Floats truncate towards zero to become integers, and integers wrap to fit narrower ones."""

    elementwise = True
    widens = False

    destination_type: DType

    def infer(self, x: Value) -> TensorType:
        return TensorType(self.destination_type, x.shape)

    def evaluate(self, x: Array) -> Array:
        return x.astype(self.destination_type.numpy, copy=False)
