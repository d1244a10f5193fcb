"""A workload as a Session's callable on the calling thread. Its inputs lie in variables, so nothing is fed."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import tensorflow
from tensorflow.core.protobuf.config_pb2 import CallableOptions
from workloads import Workload

tf = tensorflow.compat.v1


def layer_norm(x: Any, gain: Any, bias: Any) -> Any:
    mean, variance = tf.nn.moments(x, [1], keepdims=True)
    return (x - mean) * tf.rsqrt(variance + 1e-5) * gain + bias


def value_and_gradients(loss: Callable[..., Any], weights: Any) -> Any:
    value = loss(*weights)
    return value, tf.gradients(value, weights)


OPS = SimpleNamespace(
    cond=tf.cond, tanh=tf.tanh, sigmoid=tf.sigmoid, relu=tf.nn.relu, softmax=tf.nn.softmax, square=tf.square,
    sum=tf.reduce_sum, mean=tf.reduce_mean, layer_norm=layer_norm, value_and_gradients=value_and_gradients,
    cross_entropy=tf.nn.softmax_cross_entropy_with_logits_v2,
    split=partial(tf.split, axis=1),
    flatten=lambda x: tf.reshape(x, [1, -1]),
    convolve_and_pool=lambda x, kernel, bias: tf.nn.max_pool2d(
        tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "SAME"), bias)), 2, 2, "VALID"),
)


def prepare(workload: Workload) -> Callable[[], Any]:
    with tf.Graph().as_default():
        variables = [tf.Variable(value) for value in workload.inputs + workload.state]
        result = workload.graph(OPS, *(variable.read_value() for variable in variables))
        updates = []
        if workload.state:
            result, *values = result
            with tf.control_dependencies([result, *values]):
                updates = [variable.assign(value, read_value=False)
                           for variable, value in zip(variables[len(workload.inputs):], values)]
        session = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=-1))
        session.run(tf.global_variables_initializer())

    # The public make_callable goes through several microseconds of Python on each call.
    options = CallableOptions(fetch=[result.name], target=[update.name for update in updates])
    call = session._make_callable_from_options(options)
    return lambda: call()[0]
