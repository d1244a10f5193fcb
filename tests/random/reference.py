"""The naive evaluator. It runs each needed node in the order it was built, on lists, and keeps every value."""

import itertools
import math
from typing import Any

import reals
from graph_model import FLOATS, Block, Graph, Node, Shape, needed_by
from operations import ELEMENTWISE, REDUCTIONS, argmax, cast, softmax, wrap

Elements = list[Any]
# What can be observed, in order: each print, fetch and failure, as a label and its numbers.
Trace = list[tuple[str, Elements]]


def _strides(shape: Shape) -> list[int]:
    return [math.prod(shape[axis + 1:]) for axis in range(len(shape))]


def _offsets(shape: Shape, strides: list[int], start: int = 0) -> list[int]:
    offsets = [start]
    for extent, stride in zip(shape, strides):
        offsets = [offset + i * stride for offset in offsets for i in range(extent)]
    return offsets


def _stretched(x: Elements, shape: Shape, to: Shape) -> Elements:
    shape = (1,) * (len(to) - len(shape)) + shape
    return [x[i] for i in _offsets(to, [stride * (extent != 1) for extent, stride in zip(shape, _strides(shape))])]


def _lines(shape: Shape, axes: tuple[int, ...]) -> list[list[int]]:
    """For each place on the other axes, the offsets of the elements along `axes`."""
    def along(chosen: bool) -> list[int]:
        return _offsets(tuple(n if (axis in axes) == chosen else 1 for axis, n in enumerate(shape)), _strides(shape))

    inner = along(True)
    return [[start + offset for offset in inner] for start in along(False)]


def _chunks(x: Elements, count: int) -> list[Elements]:
    size = len(x) // count
    return [x[i * size:(i + 1) * size] for i in range(count)]


def _joined(parts: Any) -> Elements:
    return list(itertools.chain.from_iterable(parts))


def _convolution(node: Node, images: Elements, kernel: Elements) -> Elements:
    """One image, with `same` padding. The detail is the dilation."""
    if not all(weight.is_finite for weight in kernel):
        raise reals.Undecidable  # Padding may be skipped, or multiplied.
    (_, height, width, channels), window = node.shape, node.inputs[1].shape[:2]
    reaches = [[(tap * node.detail - (extent - 1) * node.detail // 2) for tap in range(extent)] for extent in window]
    output = []
    for row, column, out in itertools.product(range(height), range(width), range(channels)):
        pairs = [(images[((row + down) * width + column + across) * channels + channel],
                  kernel[(tap * channels + channel) * channels + out])
                 for tap, (down, across) in enumerate(itertools.product(*reaches)) for channel in range(channels)
                 if 0 <= row + down < height and 0 <= column + across < width]
        output.append(reals.dot(*zip(*pairs)) if pairs else wrap(0, node.dtype))
    return output


def _pure(node: Node, operands: list[Elements]) -> Elements:
    """The value of a node that depends on nothing but its operands' values."""
    x, shape = operands[0], node.inputs[0].shape
    if node.op in ELEMENTWISE or node.op in ("where", "broadcast_to"):
        columns = [_stretched(value, source.shape, node.shape) for value, source in zip(operands, node.inputs)]
        if node.op == "where":
            return [yes if condition else no for condition, yes, no in zip(*columns)]
        return columns[0] if node.op == "broadcast_to" else list(map(ELEMENTWISE[node.op].apply, *columns))
    if node.op in REDUCTIONS:
        return [REDUCTIONS[node.op][1]([x[i] for i in line]) for line in _lines(shape, node.detail[0])]
    match node.op:
        case "reshape" | "after" | "erase":
            return x
        case "cast":
            return [cast(element, node.dtype) for element in x]
        case "argmax":
            return [argmax([x[i] for i in line]) for line in _lines(shape, (node.detail,))]
        case "softmax":
            return _joined(softmax(row) for row in _chunks(x, len(x) // shape[-1]))
        case "transpose":
            return [x[i] for i in _offsets(node.shape, [_strides(shape)[axis] for axis in node.detail])]
        case "slice":
            start = sum(begin * stride for begin, stride in zip(node.detail, _strides(shape)))
            return [x[i] for i in _offsets(node.shape, _strides(shape), start)]
        case "reverse":
            mirror = {i: j for line in _lines(shape, (node.detail,)) for i, j in zip(line, reversed(line))}
            return [x[mirror[i]] for i in range(len(x))]
        case "concat":
            return _joined(_joined(zip(*(_chunks(value, math.prod(shape[:node.detail])) for value in operands))))
        case "gather":
            rows = _chunks(x, shape[0])
            return _joined(rows[index] for index in operands[1])
        case "conv2d":
            return _convolution(node, *operands)
        case "matmul":
            left, right = (
                [[value[i] for i in line] for line in _lines(source.shape, (axis,))]
                for value, source, axis in zip(operands, node.inputs, (1 - node.detail[0], int(node.detail[1]))))
            if node.dtype in FLOATS:
                return [reals.dot(row, column) for row in left for column in right]
            return [sum(a * b for a, b in zip(row, column)) for row in left for column in right]
    raise NotImplementedError(node.op)


class _Run:
    def __init__(self, graph: Graph, state: dict[Node, Elements], trace: Trace) -> None:
        self.state = state
        self.trace = trace
        self.needed = needed_by(graph.main.results)
        self.sources = {source for node in self.needed if node.op == "gradients" for source in node.inputs[1:]}
        self.values: dict[Node, Any] = {}
        self.reads: dict[Node, list[Elements]] = {variable: [] for variable in graph.variables}

    def bind(self, node: Node, value: Any) -> None:
        if node.dtype and value is not None:
            value = [wrap(element, node.dtype) for element in value]
            if node in self.sources:
                value = [element.copy() for element in value]
        self.values[node] = value

    def block(self, block: Block) -> list[Any]:
        for node in block.nodes:
            if node in self.needed and not node.is_fed:
                self.bind(node, self.evaluate(node, [self.values.get(source) for source in node.inputs]))
        return [self.values.get(result) for result in block.results]

    def bind_parameters(self, loop: Node, values: list[Any]) -> None:
        for parameter, value in zip(loop.parameters, values):
            self.bind(parameter, value if parameter in self.needed else None)

    def evaluate(self, node: Node, operands: list[Any]) -> Any:
        match node.op:
            case "constant" | "number":
                return node.detail
            case "read":
                self.reads[node.inputs[0]].append(self.read(node.inputs[0]))
                return self.reads[node.inputs[0]][-1]
            case "assign" | "assign_add" | "assign_sub":
                variable, value = node.inputs[0], operands[1]
                if node.op != "assign":
                    value = [x + y if node.op == "assign_add" else x - y for x, y in zip(self.state[variable], value)]
                self.state[variable] = [wrap(element, node.dtype) for element in value]
                return self.read(variable)
            case "Print" | "function":
                self.trace.append((node.name, _joined(operands[1:])))
                return operands[0]
            case "print":
                self.trace.append((node.name, _joined(operands)))
                return []
            case "result":
                return operands[0][node.detail]
            case "cond":
                return self.block(node.blocks[0 if operands[0][0] else 1])
            case "while_loop":
                self.bind_parameters(node, operands)
                while self.block(node.blocks[0])[0][0]:
                    self.bind_parameters(node, self.block(node.blocks[1]))
                return [self.values[parameter] for parameter in node.parameters]
            case "scan":
                return self.scan(node, operands[:-1], operands[-1])
            case "gradients":
                return self.gradients(operands[0], node.inputs[1:])
            case "minimize":
                variable = node.inputs[1]
                slopes = self.gradients(operands[0], [variable])[0]
                self.state[variable] = [x - slope * node.detail for x, slope in zip(self.state[variable], slopes)]
                return []
        return _pure(node, operands)

    def read(self, variable: Node) -> Elements:
        return [x.detached() if variable.dtype in FLOATS else x for x in self.state[variable]]

    def scan(self, node: Node, state: list[Any], elements: Elements | None) -> list[Elements]:
        length = node.inputs[-1].shape[0]
        rows = _chunks(elements or [], length)
        states = {}
        for i in reversed(range(length)) if node.detail else range(length):
            self.bind_parameters(node, [*state, rows[i]])
            states[i] = state = self.block(node.blocks[0])
        return [_joined(states[i][k] or [] for i in range(length)) for k in range(len(state))]

    def gradients(self, target: Elements, sources: list[Node]) -> list[Elements]:
        """A variable's gradient is the sum of those of its reads."""
        copies = [self.reads[source] if source.op == "variable" else [self.values[source]] for source in sources]
        found = reals.gradients(target, _joined(_joined(copies)))
        return [
            [reals.total([found[copy[i]] for copy in held if copy[i] in found] or [wrap(0, source.dtype)])
             for i in range(source.size)]
            for source, held in zip(sources, copies)
        ]


def trace_of(graph: Graph) -> Trace:
    """Raises `Undecidable` if the graph has no single right answer."""
    trace: Trace = []
    state = {variable: [wrap(x, variable.dtype) for x in variable.detail] for variable in graph.variables}
    for feeds in graph.feeds:
        run = _Run(graph, state, trace)
        for placeholder, value in feeds.items():
            run.bind(placeholder, value)
        try:
            results = run.block(graph.main)
        except ZeroDivisionError:
            trace.append(("division_by_zero", []))
        else:
            trace += [("fetch", state.get(node, value)) for node, value in zip(graph.main.results, results)]
    return trace + [("fetch", state[variable]) for variable in graph.variables]
