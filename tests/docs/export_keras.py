"""Follows the recipes of docs/weights.md for Keras and TensorFlow 1, and writes data/. It needs TensorFlow 2.19."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import safetensors.numpy
import tensorflow as tf
from tensorflow.python.keras.layers.legacy_rnn import rnn_cell_impl

DATA = Path(__file__).parent / "data"
generator = np.random.default_rng(1)


# [keras]
def paths_of(layer: Any) -> Iterator[tuple[str, Any]]:
    """Each weight, under its path below `layer`."""
    inner = set()
    for child in getattr(layer, "layers", []):
        for path, weight in paths_of(child):
            inner.add(id(weight))
            yield f"{child.name}.{path}", weight
    for weight in layer.weights:
        if id(weight) not in inner:
            path = f"/{weight.path}".partition(f"/{layer.name}/")[2] or weight.path
            path = re.sub(r"^(forward|backward)_[^/]+/(?=\w+_cell/)", r"\1_layer/", path)  # Bidirectional
            yield re.sub(r"\b(lstm|gru)_cell/", "", path).replace("/", "."), weight


def export(model: Any, file: Path) -> None:
    weights = list(paths_of(model))
    tensors = {path: np.ascontiguousarray(weight.numpy()).reshape(weight.shape) for path, weight in weights}
    if len(tensors) != len(weights):
        raise ValueError("two weights have one path; give each layer a name of its own")
    safetensors.numpy.save_file(tensors, file)
# [/keras]


# [lstm]
def lstm_weights(kernel: Any, bias: Any, forget_bias: float = 1.0) -> dict[str, Any]:
    """TensorFlow 1's gates are input, candidate, forget, output, and it adds `forget_bias` at each step."""
    def reorder(gates: Any, added: float = 0.0) -> Any:
        i, c, f, o = np.split(gates, 4, axis=-1)
        return np.concatenate([i, f + added, c, o], axis=-1)

    inputs = len(kernel) - len(bias) // 4
    return {"kernel": reorder(kernel[:inputs]), "recurrent_kernel": reorder(kernel[inputs:]),
            "bias": reorder(bias, forget_bias)}
# [/lstm]


def draw(*shape: int) -> Any:
    return generator.uniform(-1, 1, shape).astype(np.float32)


class Block(keras.layers.Layer):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.attention = keras.layers.MultiHeadAttention(2, 2, name="attention")
        self.dense = keras.layers.Dense(4, name="dense")

    def call(self, x: Any) -> Any:
        return self.dense(self.attention(x, x))


def record_keras() -> None:
    """A custom layer, a model in a model, and recurrent layers, whose cells Keras names by itself."""
    layers = keras.layers
    stack = [keras.Input((3, 4)), layers.Dense(4, name="dense"), layers.LSTM(2, name="lstm")]
    head = keras.Sequential(stack, name="head")
    x = keras.Input((3, 4))
    both = layers.Bidirectional(layers.GRU(2, return_sequences=True), name="both")
    model = keras.Model(x, head(both(Block("block")(x))))
    for weight in model.weights:
        weight.assign(draw(*weight.shape))
    export(model, DATA / "keras.safetensors")
    given = draw(1, 3, 4)
    safetensors.numpy.save_file({"x": given[0], "y": model(given).numpy()[0]}, DATA / "keras_run.safetensors")


def record_cells() -> None:
    x, h, c = draw(1, 4), draw(1, 2), draw(1, 2)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        lstm, gru = rnn_cell_impl.LSTMCell(2), rnn_cell_impl.GRUCell(2)
        outputs = {"lstm_h": lstm(tf.constant(x), (tf.constant(c), tf.constant(h)))[0],
                   "gru_h": gru(tf.constant(x), tf.constant(h))[0]}
        for weight in lstm.weights + gru.weights:
            session.run(weight.assign(draw(*weight.shape)))
        tensors = {f"lstm.{name}": value for name, value in lstm_weights(*session.run(lstm.weights)).items()}
        names = ["gru.gates.kernel", "gru.gates.bias", "gru.candidate.kernel", "gru.candidate.bias"]
        tensors |= dict(zip(names, session.run(gru.weights))) | session.run(outputs) | {"x": x, "h": h, "c": c}
    safetensors.numpy.save_file(tensors, DATA / "tensorflow_1.safetensors")


if __name__ == "__main__":
    record_keras()
    record_cells()
