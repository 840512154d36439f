"""TensorFlow's ops in terms of ours, by family. Importing a module registers its rules."""

from mo.front.tf.rules import (  # noqa: F401
    basic,
    control,
    detection,
    dilation,
    elementwise,
    images,
    indexing,
    lists,
    normalization,
    recurrent,
    reductions,
    shapes,
    signal,
    windows,
)
