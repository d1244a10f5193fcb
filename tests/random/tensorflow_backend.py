"""Builds and runs a graph in TensorFlow's graph mode, which checks the reference evaluator itself.

TensorFlow leaves the order of unconnected effects open, so a token passes through each needed one in the order they
were built. The others are built too, outside that chain, and TensorFlow has to prune them.
"""

import functools
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from graph_model import ASSIGNMENTS, Block, Graph, Node, needed_by
from operations import REDUCTIONS

tf.disable_v2_behavior()
tf.logging.set_verbosity(tf.logging.ERROR)

# TensorFlow has no kernel of these for int8, or none for uint8.
WIDENED_FOR_BYTES = ("matmul", "squared_difference", "truncatemod")


def _array(node: Node, elements: list[Any]) -> Any:
    return np.array(elements, node.dtype).reshape(node.shape)


def _pure(node: Node, operands: list[Any]) -> Any:
    if node.op in WIDENED_FOR_BYTES and operands[0].dtype in (tf.int8, tf.uint8):
        return tf.cast(_pure(node, [tf.cast(operand, tf.int32) for operand in operands]), node.dtype)
    if node.op in REDUCTIONS:
        return getattr(tf, node.op)(operands[0], *node.detail)
    match node.op:
        case "constant" | "number":
            return tf.constant(_array(node, node.detail))
        case "result":
            return tf.identity(operands[0][node.detail])
        case "erase":
            return tf.identity(operands[0])
        case "after":
            with tf.control_dependencies(operands[1:]):
                return tf.identity(operands[0])
        case "cast":
            return tf.cast(operands[0], node.dtype)
        case "reshape" | "broadcast_to":
            return getattr(tf, node.op)(operands[0], node.shape)
        case "transpose" | "argmax":
            return getattr(tf, node.op)(operands[0], node.detail)
        case "reverse":
            return tf.reverse(operands[0], [node.detail])
        case "concat":
            return tf.concat(operands, node.detail)
        case "slice":
            return tf.slice(operands[0], node.detail, node.shape)
        case "matmul":
            return tf.matmul(*operands, *node.detail)
        case "conv2d":
            return tf.nn.convolution(*operands, "SAME", dilation_rate=[node.detail] * 2)
        case "gradients":
            found = tf.gradients(operands[0], operands[1:], unconnected_gradients="zero")
            return [tf.convert_to_tensor(gradient) for gradient in found]
    name = {"where": "where_v2", "softmax": "nn.softmax"}.get(node.op, node.op)
    function: Any = functools.reduce(getattr, name.split("."), tf)
    return function(*operands)


class _Builder:
    def __init__(self, graph: Graph) -> None:
        self.needed = needed_by(graph.main.results)
        self.token = tf.constant(0)
        self.values = {x: tf.placeholder(x.dtype, x.shape) for x in graph.placeholders}
        self.values |= {v: tf.Variable(_array(v, v.detail), use_resource=True) for v in graph.variables}

    def block(self, block: Block, token: Any, parameters: Sequence[tuple[Node, Any]] = ()) -> list[Any]:
        """The block's results, and then the token."""
        self.token = token
        self.values.update(parameters)
        for node in block.nodes:
            self.values[node] = self.build(node, [self.values[source] for source in node.inputs])
        return [*(self.values[result] for result in block.results), self.token]

    def build(self, node: Node, operands: list[Any]) -> Any:
        if node.blocks:
            before = self.token
            *results, after = self.control_flow(node, operands, before)
            self.token = after if node in self.needed else before
            return results
        if node.is_effect or node.op == "read":
            return self.in_order(node, lambda: self.effect(node, operands))
        return _pure(node, operands)

    def in_order(self, node: Node, build: Callable[[], Any]) -> Any:
        if node not in self.needed or node.is_fed:
            return build()
        with tf.control_dependencies([self.token]):
            result = build()
        with tf.control_dependencies([result]):
            self.token = tf.identity(self.token)
        return result

    def effect(self, node: Node, operands: list[Any]) -> Any:
        if node.op in ASSIGNMENTS:
            assign = getattr(operands[0], node.op)(operands[1], read_value=False)
            with tf.control_dependencies([assign]):
                return tf.stop_gradient(operands[0].read_value())
        match node.op:
            case "read":
                return operands[0].read_value()
            case "minimize":
                return tf.train.GradientDescentOptimizer(node.detail).minimize(operands[0], var_list=operands[1:])
            case "Print" | "function":
                return tf.Print(operands[0], operands[1:], f"@{node.name} ", summarize=-1)
            case "print":
                return tf.print(f"@{node.name}", *operands, summarize=-1)
        return _pure(node, operands)

    def control_flow(self, node: Node, operands: list[Any], token: Any) -> list[Any]:
        if node.op == "cond":
            return list(tf.cond(operands[0], *(functools.partial(self.block, block, token) for block in node.blocks)))
        if node.op == "scan":
            def step(state: list[Any], row: Any) -> list[Any]:
                return self.block(node.blocks[0], state[-1], list(zip(node.parameters, [*state[:-1], row])))

            *stacked, tokens = tf.scan(step, operands[-1], [*operands[:-1], token], 1, reverse=node.detail)
            return [*stacked, tf.reduce_max(tokens)]

        def condition(*state: Any) -> Any:
            goes_on, after = self.block(node.blocks[0], state[-1], list(zip(node.parameters, state)))
            with tf.control_dependencies([after]):
                return tf.identity(goes_on)

        def body(*state: Any) -> list[Any]:
            return self.block(node.blocks[1], state[-1], list(zip(node.parameters, state)))

        return list(tf.while_loop(condition, body, [*operands, token], parallel_iterations=1))


def _show(values: Sequence[Any]) -> None:
    for value in values:
        print("@fetch", *([] if value is None else [+x for x in np.ravel(value).tolist()]), file=sys.stderr, flush=True)


def _run(graph: Graph) -> None:
    builder = _Builder(graph)
    *fetches, token = builder.block(graph.main, builder.token)
    with tf.control_dependencies([token]):
        fetches = [x.read_value() if node.op == "variable" else x for node, x in zip(graph.main.results, fetches)]

    # Its optimizer may merge Prints and reassociate sums.
    config = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    with tf.Session(config=config) as session:
        session.run(tf.global_variables_initializer())
        for feeds in graph.feeds:
            try:
                _show(session.run([fetches, token], {builder.values[x]: _array(x, feeds[x]) for x in feeds})[0])
            except tf.errors.OpError as error:
                # TruncateDiv and TruncateMod report a zero as an "unexpected error".
                if "Integer division by zero" not in error.message and not error.op.type.startswith("Truncate"):
                    raise
                print("@division_by_zero", file=sys.stderr, flush=True)
        _show(session.run([builder.values[variable] for variable in graph.variables]))


def outputs(graphs: Sequence[Graph]) -> Iterator[tuple[str, str]]:
    """Each graph's output, and its complaints. TensorFlow prints from C++, so the descriptor itself is redirected."""
    for graph in graphs:
        with tempfile.TemporaryFile("w+") as file, tf.Graph().as_default():
            saved = os.dup(2)
            os.dup2(file.fileno(), 2)
            complaints = ""
            try:
                _run(graph)
            except (tf.errors.OpError, ValueError, TypeError, LookupError) as error:
                complaints = str(error)
            finally:
                os.dup2(saved, 2)
                os.close(saved)
            file.seek(0)
            yield file.read() + "@error" * bool(complaints), complaints
