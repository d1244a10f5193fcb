"""Writes the dump that compare_with_python.cpp reads. Run it under TensorFlow 2.19, with safetensors."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from safetensors.numpy import save_file


def main() -> None:
    generator = np.random.default_rng(0)
    value = tf.constant(generator.normal(size=(2, 4)), tf.float32)
    dump = {"x": value.numpy()}
    for number, name in enumerate(["first", "second", "third"], start=1):
        kernel = tf.constant(generator.normal(size=(4, 4)), tf.float32)
        value = tf.tanh(value @ kernel)
        dump[f"kernel{number}"] = kernel.numpy()
        dump[name] = value.numpy()
    save_file(dump, Path(__file__).parent / "mlp_dump.safetensors")


if __name__ == "__main__":
    main()
