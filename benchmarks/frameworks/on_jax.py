"""A workload as one jitted function, called synchronously, with its state donated."""

import os
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from workloads import Workload

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512"

import jax  # noqa: E402  # It reads the flags once, when it starts.

jax.config.update("jax_cpu_enable_async_dispatch", False)
jnp = jax.numpy


def convolve_and_pool(x: Any, kernel: Any, bias: Any) -> Any:
    convolved = jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
    return jax.lax.reduce_window(jax.nn.relu(convolved + bias), -jnp.inf, jax.lax.max, *[(1, 2, 2, 1)] * 2, "VALID")


OPS = SimpleNamespace(
    cond=jax.lax.cond, tanh=jnp.tanh, sigmoid=jax.nn.sigmoid, relu=jax.nn.relu, softmax=jax.nn.softmax,
    square=jnp.square, sum=jnp.sum, mean=jnp.mean, convolve_and_pool=convolve_and_pool,
    split=partial(jnp.split, axis=1),
    flatten=lambda x: x.reshape(1, -1),
    layer_norm=lambda x, gain, bias: jax.nn.standardize(x, variance=x.var(-1, keepdims=True)) * gain + bias,
    cross_entropy=lambda labels, logits: -jnp.sum(labels * jax.nn.log_softmax(logits), -1),
    value_and_gradients=lambda loss, weights: jax.value_and_grad(lambda tried: loss(*tried))(weights),
)


def prepare(workload: Workload) -> Callable[[], Any]:
    inputs = [jnp.array(value) for value in workload.inputs]
    state = [jnp.array(value) for value in workload.state]
    function = jax.jit(partial(workload.graph, OPS), donate_argnums=range(len(inputs), len(inputs) + len(state)))

    def step() -> Any:
        result, *state[:] = function(*inputs, *state)
        return result.block_until_ready()

    return step if state else lambda: function(*inputs).block_until_ready()
