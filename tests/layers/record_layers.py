"""Writes keras_cases.json: what Keras's layers give on random weights and inputs. Run it under TensorFlow 2.19."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

Tensor = Any
Case = dict[str, dict[str, Any]]

layers = tf.keras.layers
generator = np.random.default_rng(3)


def draw(*shape: int) -> Tensor:
    """Multiples of 1/16, which are short to write and exact in every dtype."""
    return (generator.integers(-12, 13, shape) / 16).astype(np.float32)


def describe(tensor: Tensor) -> dict[str, Any]:
    array = np.asarray(tensor)
    return {"shape": array.shape, "values": [round(float(value), 7) for value in array.flat]}


def record(layer: Any, call: Any = None, **inputs: Tensor) -> Case:
    """Weights are named by their paths below the layer, with dots."""
    call = call or (lambda *arguments: {"y": layer(*arguments)})
    call(*inputs.values())
    for weight in layer.weights:
        weight.assign(draw(*weight.shape))
    weights = {".".join(weight.path.split("/")[1:]).removeprefix("cell."): weight for weight in layer.weights}
    tensors = inputs | call(*inputs.values())
    return {
        "weights": {path: describe(weight) for path, weight in weights.items()},
        "tensors": {name: describe(tensor) for name, tensor in tensors.items()},
    }


def recurrent(cell: Any) -> Case:
    layer = layers.RNN(cell, return_sequences=True)

    def time_major(x: Tensor) -> dict[str, Tensor]:
        return {"y": np.swapaxes(layer(np.swapaxes(x, 0, 1)), 0, 1)}

    return record(layer, time_major, x=draw(4, 2, 3))


def attention() -> Case:
    layer = layers.MultiHeadAttention(num_heads=2, key_dim=3)
    mask = np.arange(5) < np.array([[[2]], [[4]]])

    def variants(x: Tensor, memory: Tensor) -> dict[str, Tensor]:
        return {
            "cross": layer(x, memory),
            "causal": layer(x, x, use_causal_mask=True),
            "mask": mask,
            "masked": layer(x, memory, attention_mask=mask),
            "keyed": layer(x, memory, -memory),
        }

    return record(layer, variants, x=draw(2, 3, 4), memory=draw(2, 5, 4))


def batch_normalization() -> Case:
    layer = layers.BatchNormalization(momentum=0.75, epsilon=1)  # The drawn variances may be negative.

    def variants(x: Tensor) -> dict[str, Tensor]:
        weights = layer.get_weights()
        results = {"y": layer(x), "in_training": layer(x, training=True), "afterwards": layer(x)}
        if weights:
            layer.set_weights(weights)
        return results

    return record(layer, variants, x=draw(2, 2, 3))


def bidirectional() -> Case:
    layer = layers.Bidirectional(layers.RNN(layers.GRUCell(2), return_sequences=True))
    case = record(layer, lambda x: {"y": np.swapaxes(layer(np.swapaxes(x, 0, 1)), 0, 1)}, x=draw(4, 2, 3))
    weights = case["weights"].items()
    return case | {"weights": {f"{path.split('_')[0]}_layer.{path.split('.')[-1]}": w for path, w in weights}}


def main() -> None:
    cases = {
        "dense": record(layers.Dense(2), x=draw(2, 4, 3)),
        "layer_normalization": record(layers.LayerNormalization(), x=draw(2, 2, 5)),
        "conv2d": record(layers.Conv2D(3, (3, 2), strides=(2, 1), padding="same"), x=draw(2, 4, 3, 2)),
        "conv1d": record(layers.Conv1D(3, 2, dilation_rate=2, padding="causal"), x=draw(2, 5, 2)),
        "lstm": recurrent(layers.LSTMCell(2, name="cell")),
        "gru": recurrent(layers.GRUCell(2, name="cell")),
        "attention": attention(),
        "batch_normalization": batch_normalization(),
        "bidirectional": bidirectional(),
        "depthwise": record(layers.DepthwiseConv2D(2, depth_multiplier=2), x=draw(2, 4, 3, 2)),
        "grouped": record(layers.Conv1D(4, 2, groups=2, use_bias=False), x=draw(2, 5, 2)),
        "prelu": record(layers.PReLU(), x=draw(4, 3)),
        "transposed": record(layers.Conv2DTranspose(3, (3, 1), strides=2), x=draw(1, 2, 2, 2)),
    }
    lines = ",\n".join(f'"{name}": {json.dumps(case)}' for name, case in cases.items())
    Path(__file__).with_name("keras_cases.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
