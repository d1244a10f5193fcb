"""The training run of train.cpp in TensorFlow 2.19 on one thread, for its time and accuracy.

    python in_tensorflow.py [DATA_FOLDER [SEED]]
"""

import gzip
import sys
import time
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf


def read_set(prefix: str) -> tuple[Any, Any]:
    with gzip.open(f"{prefix}-images-idx3-ubyte.gz") as images, gzip.open(f"{prefix}-labels-idx1-ubyte.gz") as labels:
        return (np.frombuffer(images.read(), np.uint8, offset=16).reshape(-1, 784),
                np.frombuffer(labels.read(), np.uint8, offset=8).astype(np.int32))


def dense(x: Any, inputs: int, units: int) -> Any:
    return tf.matmul(x, tf.Variable(tf.glorot_uniform_initializer()([inputs, units]))) + tf.Variable(tf.zeros(units))


def main(folder: str = "/usr/share/datasets/fashion-mnist", seed: str = "1") -> None:
    pictures, classes = read_set(f"{folder}/train")
    test_pictures, test_classes = read_set(f"{folder}/t10k")

    tf.disable_v2_behavior()
    tf.set_random_seed(int(seed))
    images = tf.placeholder(tf.uint8, [None, 784])
    labels = tf.placeholder(tf.int32, [None])
    logits = dense(tf.nn.relu(dense(tf.cast(images, tf.float32) * (1 / 255), 784, 128)), 128, 10)
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    train = tf.train.AdamOptimizer(0.001).minimize(loss)

    with tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=-1)) as sess:
        sess.run(tf.global_variables_initializer())
        step = sess.make_callable([train, loss], [images, labels])
        shuffler = np.random.default_rng(int(seed))
        start = time.process_time()
        for _ in range(10):
            order = shuffler.permutation(len(pictures))
            for first in range(0, len(order), 64):
                step(pictures[order[first:first + 64]], classes[order[first:first + 64]])
        print(f"trained in {time.process_time() - start:.2f} s of CPU time")
        correct = (sess.run(logits, {images: test_pictures}).argmax(1) == test_classes).sum()
        print(f"test accuracy: {correct} of {len(test_classes)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
