"""Saves whole models with Keras and TensorFlow, each beside an .npz of its inputs and outputs."""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

RANDOM = np.random.default_rng(0)


def sequential(shape, *stack, dtype="float32"):
    return keras.Sequential([keras.Input(shape, name="x", dtype=dtype), *stack])


def recurrent():
    return sequential(
        (None, 4),
        layers.Bidirectional(layers.GRU(5, return_sequences=True)),
        layers.LSTM(4, dropout=0.2),  # it advances a seed even at inference
        layers.Dense(3, activation="softmax"),
    )


def masked():
    stack = layers.Embedding(9, 4, mask_zero=True), layers.GRU(4, go_backwards=True)
    return sequential((None,), *stack, dtype="int32")


def segmenter():
    return sequential(
        (None, None, 3),
        layers.Conv2D(4, 3, 2, "same"),
        layers.BatchNormalization(),
        layers.PReLU(shared_axes=[1, 2]),
        layers.Conv2D(4, 3, padding="same", dilation_rate=2, activation="gelu"),
        layers.Conv2DTranspose(4, 3, 2, "same"),
        layers.UpSampling2D(),
        layers.SeparableConv2D(4, 3, activation="hard_swish"),
        layers.UpSampling2D(interpolation="bilinear"),
        layers.GroupNormalization(2),
    )


def attention():
    x = keras.Input((9, 8), name="x")
    attended = layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)
    return keras.Model(x, layers.LayerNormalization()(attended + x))


def stateful():
    return keras.Sequential([keras.Input((9, 2), 2, name="x"), layers.SimpleRNN(3, stateful=True)])


def detector(images):
    """The control flow that the Object Detection API puts around a network."""
    resized = tf.map_fn(lambda image: tf.image.resize(image, [8, 8]), tf.cast(images, "float32"))
    weights = RANDOM.normal(size=(3, 3, 3, 6)).astype("float32")
    features = tf.sigmoid(tf.nn.conv2d(resized / 128 - 1, weights, 2, "SAME"))
    boxes, scores = tf.split(tf.reshape(features, [tf.shape(images)[0], -1, 6]), [4, 2], 2)

    def best(boxes, scores):
        found = []
        for column in tf.unstack(scores, axis=1):
            likely = tf.reshape(tf.where(column > 0.4), [-1])
            rows = tf.gather(tf.concat([boxes, column[:, None]], 1), likely)
            found.append(tf.gather(rows, tf.image.non_max_suppression(rows[:, :4], rows[:, 4], 5)))
        rows = tf.concat(found, 0)
        count = tf.shape(rows)[0]
        rows = tf.gather(rows, tf.nn.top_k(rows[:, 4], count).indices)
        return tf.cond(count > 8, lambda: rows[:8], lambda: tf.pad(rows, [[0, 8 - count], [0, 0]]))

    return tf.map_fn(lambda pair: best(*pair), (boxes, scores), fn_output_signature=tf.float32)


def save_keras(make, root):
    model = make()
    model.set_weights([w + RANDOM.uniform(0, 0.2, w.shape) for w in model.get_weights()])
    model.export(root / make.__name__, verbose=False)
    if make is masked:
        x = np.int32([[1, 2, 3, 0, 0], [4, 5, 6, 7, 8]])
    else:
        x = RANDOM.normal(size=(2, *(d or 9 for d in model.input_shape[1:]))).astype("float32")
    np.savez(root / make.__name__, **{"in:x": x, "out:output_0": model(x)})


def save_frozen_as_text(function, x, root):
    spec = tf.TensorSpec([None, None, None, 3], x.dtype, "x")
    traced = tf.function(function, autograph=False).get_concrete_function(spec)
    frozen = convert_variables_to_constants_v2(traced)  # this lowers it to TF1's control flow
    tf.io.write_graph(frozen.graph, str(root), f"{function.__name__}.pbtxt")
    np.savez(root / function.__name__, **{"in:x": x, "out:Identity": traced(x)})


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    for make in (recurrent, masked, segmenter, attention, stateful):
        save_keras(make, Path(sys.argv[1]))
    save_frozen_as_text(
        detector, RANDOM.integers(0, 256, (2, 11, 13, 3), "uint8"), Path(sys.argv[1])
    )
