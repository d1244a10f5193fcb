"""Writes the weights, inputs and TensorFlow's outputs that the model examples read. Run it under TensorFlow 2.19."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

Tensor = Any

HERE = Path(__file__).parent
keras = tf.keras


def save(name: str, tensor: Tensor) -> None:
    np.save(HERE / f"{name}.npy", np.asarray(tensor, np.float32))


def save_weights(name: str, model: Any) -> None:
    """A safetensors file with the keys `layer.weight`, and Keras's own layouts."""
    header, data = {}, b""
    for layer in model.layers:
        for weight in layer.weights:
            content = weight.numpy().astype("<f4").tobytes()
            offsets = [len(data), len(data) + len(content)]
            header[f"{layer.name}.{weight.name}"] = {"dtype": "F32", "shape": [*weight.shape], "data_offsets": offsets}
            data += content
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    (HERE / f"{name}.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)


def lstm(generator: Any) -> None:
    """Learns to take the noise out of a sine wave."""
    phases = generator.uniform(0, 7, (512, 1, 1)) + generator.uniform(0.1, 0.3, (512, 1, 1)) * np.arange(64)[:, None]
    noisy = np.sin(phases) + generator.normal(0, 0.3, phases.shape)
    model = keras.Sequential([
        keras.layers.LSTM(16, return_sequences=True, name="lstm"),
        keras.layers.Dense(1, name="head"),
    ])
    model.compile(keras.optimizers.Adam(0.02), "mse")
    model.fit(noisy[1:], np.sin(phases[1:]), epochs=10, verbose=0)
    save_weights("lstm", model)
    save("lstm_signal", noisy[0, :, 0])
    save("lstm_outputs", model(noisy[:1])[0, :, 0])


def cnn(generator: Any) -> None:
    """Learns which way a line runs through a noisy image: across, down, or diagonally."""
    labels = np.arange(515) % 3
    images = generator.normal(0, 0.3, (len(labels), 12, 12, 1))
    rows, columns = np.indices((12, 12))
    for image, label in zip(images, labels):
        image[(rows, columns, rows - columns + 6)[label] == generator.integers(3, 9)] += 1
    model = keras.Sequential([
        keras.layers.Conv2D(4, 3, padding="same", activation="relu", name="first"),
        keras.layers.MaxPool2D(),
        keras.layers.Conv2D(8, 3, activation="relu", name="second"),
        keras.layers.Flatten(),
        keras.layers.Dense(3, activation="softmax", name="head"),
    ])
    model.compile(keras.optimizers.Adam(0.005), "sparse_categorical_crossentropy")
    model.fit(images[3:], labels[3:], epochs=3, verbose=0)
    save_weights("cnn", model)
    save("cnn_images", images[:3])
    save("cnn_outputs", model(images[:3]))


def kalman(generator: Any) -> None:
    """Tracks the position and velocity of a point that moves by (1, -0.5) a step."""
    seen = (np.arange(40)[:, None] * [1, -0.5] + generator.normal(0, 0.5, (40, 2))).astype(np.float32)
    motion = tf.constant(np.eye(4) + np.eye(4, k=2), tf.float32)
    sensor = tf.eye(2, 4)

    def step(state: tuple[Tensor, Tensor], position: Tensor) -> tuple[Tensor, Tensor]:
        mean = motion @ state[0]
        covariance = motion @ state[1] @ tf.transpose(motion) + 0.001 * tf.eye(4)
        innovation = sensor @ covariance @ tf.transpose(sensor) + 0.25 * tf.eye(2)
        gain = covariance @ tf.transpose(sensor) @ tf.linalg.inv(innovation)
        return mean + gain @ (position[:, None] - sensor @ mean), (tf.eye(4) - gain @ sensor) @ covariance

    means, _ = tf.scan(step, seen, (tf.zeros((4, 1)), 10 * tf.eye(4)))
    save("kalman_positions", seen)
    save("kalman_outputs", means[:, :, 0])


def main() -> None:
    tf.config.experimental.enable_op_determinism()
    for record in (lstm, cnn, kalman):
        keras.utils.set_random_seed(1)
        record(np.random.default_rng(1))


if __name__ == "__main__":
    main()
