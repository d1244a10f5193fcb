"""Writes sparse_cases.json: what TensorFlow 1's optimizers do to a table that the loss only gathers from.

Run it under TensorFlow 2.19.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

# Rows repeat within a step, row 0 is left alone after the first step, and row 4 is never touched.
STEPS = [[0, 2, 2], [1, 2, 3], [3, 3, 1]]


def record(optimizer: Any) -> list[float]:
    with tf.Graph().as_default(), tf.Session() as session:
        table = tf.Variable(np.arange(10, dtype=np.float32).reshape(5, 2) / 8 - 0.5, use_resource=True)
        picks = tf.placeholder(tf.int32, [3])
        loss = tf.reduce_sum(tf.square(tf.gather(table, picks) - 1)) + tf.reduce_sum(tf.gather(table, [2, 2, 1]))
        step = optimizer.minimize(loss)
        session.run(tf.global_variables_initializer())
        for rows in STEPS:
            session.run(step, {picks: rows})
        return [round(float(value), 7) for value in session.run(table).flat]


def main() -> None:
    optimizers = {
        "descent": tf.train.GradientDescentOptimizer(0.1),
        "momentum": tf.train.MomentumOptimizer(0.1, 0.9),
        "nesterov": tf.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
        "rmsprop": tf.train.RMSPropOptimizer(0.1, momentum=0.5),
        "adam": tf.train.AdamOptimizer(0.1),
    }
    lines = ",\n".join(f'"{name}": {json.dumps(record(optimizer))}' for name, optimizer in optimizers.items())
    Path(__file__).with_name("sparse_cases.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
