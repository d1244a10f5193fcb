"""Makes a graph from a seed."""

import dataclasses
import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import reference
from graph_model import (ASSIGNMENTS, BYTES, DTYPES, FLOATS, INTEGER_DIVISIONS, INTEGERS, NUMBERS, Block, Graph, Node,
                         Shape, broadcast, needed_by, random_elements)
from operations import ELEMENTWISE, REDUCTIONS
from reals import Undecidable

# This many consecutive seeds prefer the same shapes and dtypes, so a unit of them compiles few distinct kernels.
FAMILY = 50
# The planner works in place on tensors with more bytes than this.
LARGE_BYTES = 16 * 1024
LOOPS = ("while_loop", "scan")


class _Generator:
    def __init__(self, seed: int, attempt: int, as_tensorflow: bool) -> None:
        self.as_tensorflow = as_tensorflow
        self.is_finite = as_tensorflow or seed % 3 != 0
        family = random.Random(f"family {seed // FAMILY}")
        self.rng = rng = random.Random(f"graph {seed} {attempt}")
        rows, columns = family.choice([2, 3, 4, 5]), family.choice([2, 3, 5, 7, 8, 9, 17])
        self.dtypes = ["float64" if seed // FAMILY % 3 == 2 else "float32"] * 5 + [family.choice(INTEGERS)]
        if seed % 5 == 4:
            others = [dtype for dtype in DTYPES if dtype not in self.dtypes]
            self.dtypes[2:] = [others[seed // 5 % len(others)]] * 4
        is_large = seed % 25 == 7
        if is_large:
            rows = LARGE_BYTES // BYTES[self.dtypes[0]] // columns + 2
        self.shapes: list[Shape] = [(rows, columns)] * (12 if is_large else 4) + [(columns,), (columns,), (rows, 1), ()]
        self.largest = max(2 * rows * columns, columns * columns)
        # Of every four families, one is mostly control flow and its gradients, and one has three axes.
        self.is_tangled = seed // FAMILY % 4 == 1
        if seed // FAMILY % 4 == 3 and not is_large:
            self.shapes[1:4] = [(3, rows, columns), (3, rows, columns), (3, 1, columns)]
            self.largest *= 2
        self.graph = Graph(seed, is_prepared=rng.random() < 0.3, feeds=[{} for _ in range(2 if is_large else 3)])
        self.scopes = [self.graph.main]
        self.visible: list[Node] = []
        self.first_local = 0  # Where the innermost scope's nodes start in `visible`.
        self.used: set[Node] = set()
        self.count = 0

    # Nodes

    def hidden(self, op: str, dtype: str, shape: Shape, inputs: Sequence[Node] = (), detail: Any = None) -> Node:
        """Builds a node that later steps do not pick."""
        return self.place(Node(op, dtype, shape, list(inputs), detail))

    def place(self, node: Node) -> Node:
        self.scopes[-1].nodes.append(node)
        self.used.update(node.inputs)
        self.count += node.op not in ("number", "constant", "read", "result")
        return node

    def add(self, op: str, dtype: str, shape: Shape, inputs: Sequence[Node] = (), detail: Any = None) -> Node:
        self.visible.append(self.hidden(op, dtype, shape, inputs, detail))
        return self.visible[-1]

    def apply(self, op: str, *operands: Node) -> Node:
        shape = broadcast(*(operand.shape for operand in operands))
        assert shape is not None
        gives_bool = op in ELEMENTWISE and ELEMENTWISE[op].gives_bool
        return self.add(op, "bool" if gives_bool else operands[-1].dtype, shape, operands)

    def number(self, dtype: str, value: Any = None) -> Node:
        if value is None:
            value = self.rng.choice([-1.5, -0.5, 0.75, 2.0, 3.0] if dtype in FLOATS else [2, 3, 7])
        return self.hidden("number", dtype, (), detail=[value])

    def placeholder(self, dtype: str, shape: Shape, draw: Callable[[], list[Any]] | None = None) -> Node:
        node = Node("placeholder", dtype, shape)
        self.graph.placeholders.append(node)
        for feeds in self.graph.feeds:
            is_finite = self.is_finite or feeds is not self.graph.feeds[-1]
            feeds[node] = draw() if draw else random_elements(self.rng, dtype, node.size, is_finite)
        return node

    def variable(self, dtype: str, shape: Shape) -> Node:
        alike = [v for v in self.graph.variables if (v.dtype, v.shape) == (dtype, shape)]
        if alike and self.rng.random() < 0.75:
            return self.rng.choice(alike)
        node = Node("variable", dtype, shape)
        node.detail = random_elements(self.rng, dtype, node.size)
        self.graph.variables.append(node)
        return node

    def read(self, variable: Node) -> Node:
        """In C++ this is the variable itself as an operand, so no assignment may be built before its user."""
        return self.hidden("read", variable.dtype, variable.shape, [variable])

    def leaf(self, dtype: str, shape: Shape) -> Node:
        if self.rng.random() < 0.5:
            return self.read(self.variable(dtype, shape))
        node = self.add("constant", dtype, shape)
        node.detail = random_elements(self.rng, dtype, node.size)
        return node

    # Operands

    def choose(self, nodes: Sequence[Node]) -> Node:
        """Prefers recent nodes, and those that nothing uses yet."""
        weights = [(i + 1) * (1 if node in self.used else 5) for i, node in enumerate(nodes)]
        return self.rng.choices(nodes, weights)[0]

    def pick(self, fits: Callable[[Node], bool] = lambda _: True) -> Node | None:
        variables = [variable for variable in self.graph.variables if fits(variable)]
        if variables and self.rng.random() < 0.12:
            return self.read(self.rng.choice(variables))
        nodes = [node for node in self.visible if node.dtype and fits(node)]
        return self.choose(nodes) if nodes else None

    def any(self, fits: Callable[[Node], bool] = lambda _: True) -> Node:
        """`fits` must accept a float of the first shape."""
        return self.pick(fits) or self.leaf(self.dtypes[0], self.shapes[0])

    def cast(self, x: Node, dtype: str) -> Node:
        if x.dtype in FLOATS and dtype == "uint8":
            x = self.apply("abs", x)
        return x if x.dtype == dtype else self.add("cast", dtype, x.shape, [x])

    def partner(self, x: Node, dtype: str) -> Node:
        """An operand that broadcasts with `x`."""
        def fits(node: Node) -> bool:
            shape = broadcast(node.shape, x.shape)
            return shape is not None and math.prod(shape) <= self.largest

        luck = self.rng.random()
        if luck < 0.2 and dtype != "bool":
            return self.number(dtype)
        found = self.pick(lambda node: fits(node) and (node.dtype == dtype or luck > 0.9)) if luck > 0.3 else None
        return self.cast(found, dtype) if found else self.leaf(dtype, self.rng.choice([x.shape, x.shape[-1:]]))

    def reduce(self, x: Node, axes: tuple[int, ...], keeps: bool = False) -> Node:
        op = self.rng.choice([name for name, (dtypes, _) in REDUCTIONS.items() if x.dtype in dtypes])
        shape = tuple(1 if axis in axes else n for axis, n in enumerate(x.shape) if keeps or axis not in axes)
        return self.add(op, x.dtype, shape, [x], (axes, keeps))

    def scalar(self, x: Node) -> Node:
        return self.reduce(x, tuple(range(len(x.shape)))) if x.shape else x

    def shaped(self, dtype: str, shape: Shape) -> Node:
        """An operand of exactly this dtype and shape."""
        x = self.pick(lambda node: (node.dtype, node.shape) == (dtype, shape)) if self.rng.random() < 0.75 else None
        if x:
            return x
        x = self.any()
        x = self.cast(x if broadcast(x.shape, shape) == shape else self.scalar(x), dtype)
        if x.shape == shape:
            return x
        if dtype == "bool" or self.rng.random() < 0.3:
            return self.add("broadcast_to", dtype, shape, [x])
        return self.apply("multiply", x, self.leaf(dtype, shape))

    # Steps, each of which adds a few nodes

    def elementwise(self, x: Node | None = None) -> Node:
        x = x or self.any()
        names = [name for name, op in ELEMENTWISE.items() if x.dtype in op.dtypes]
        name = self.rng.choices(names, [6 if name in ("add", "multiply", "subtract") else 1 for name in names])[0]
        operands = [x] if ELEMENTWISE[name].arity == 1 else [x, self.partner(x, x.dtype)]
        if ELEMENTWISE[name].needs_positive:
            if operands[-1].op != "number":
                operands[-1] = self.apply("add", self.apply("square", operands[-1]), self.number(x.dtype, 0.5))
        elif name in INTEGER_DIVISIONS and operands[1].op != "number" and self.rng.random() < 0.6:
            operands[1] = self.apply("maximum", operands[1], self.number(x.dtype, 1))
        else:
            self.rng.shuffle(operands)
        return self.apply(name, *operands)

    def conversion(self) -> None:
        self.cast(self.any(), self.rng.choice(self.dtypes[::5] + ["bool", self.rng.choice(DTYPES)]))

    def selection(self) -> None:
        x = self.any(lambda node: node.dtype in NUMBERS)
        condition = self.pick(lambda node: node.dtype == "bool" and broadcast(node.shape, x.shape) == x.shape)
        condition = condition or self.apply("less", x, self.partner(x, x.dtype))
        self.apply("where", condition, x, self.partner(condition if condition.size > x.size else x, x.dtype))

    def reduction(self) -> None:
        x = self.any(lambda node: node.shape != ())
        last = len(x.shape) - 1
        luck = self.rng.random()
        if luck < 0.1 and x.dtype in NUMBERS:
            self.add("argmax", "int64", x.shape[:-1], [x], last)
        elif luck < 0.25 and x.dtype in FLOATS:
            self.add("softmax", x.dtype, x.shape, [x])
        else:
            ways = [((0,), False), ((last,), True), (tuple(range(last + 1)), False)]
            self.reduce(x, *self.rng.choice(ways + [((1,), True), ((0, 2), False)] * (last >= 2)))

    def slice(self, x: Node, axis: int, begin: int, extent: int) -> Node:
        shape = x.shape[:axis] + (extent,) + x.shape[axis + 1:]
        return self.add("slice", x.dtype, shape, [x], tuple(begin * (i == axis) for i in range(len(shape))))

    def rearrangement(self) -> None:
        x = self.any(lambda node: node.shape != ())
        axis = self.rng.randrange(len(x.shape))
        extent = x.shape[axis]
        match self.rng.choice(["reshape", "transpose", "slice", "slice", "concat", "concat", "reverse", "gather"]):
            case "reshape":
                shapes = [x.shape[::-1], (x.size,), x.shape[:1] + (1,) + x.shape[1:]]
                self.add("reshape", x.dtype, self.rng.choice(shapes), [x])
            case "transpose":
                order = (*range(axis + 1, len(x.shape)), axis, *range(axis))
                self.add("transpose", x.dtype, tuple(x.shape[i] for i in order), [x], order)
            case "slice":
                self.slice(x, axis, self.rng.choice([0, extent - 1]), 1)
            case "concat":
                doubled = x.shape[:axis] + (2 * extent,) + x.shape[axis + 1:]
                joined = self.hidden("concat", x.dtype, doubled, [x, self.shaped(x.dtype, x.shape)], axis)
                self.slice(joined, axis, self.rng.choice([1, extent]), extent)
            case "reverse":
                self.add("reverse", x.dtype, x.shape, [x], axis)
            case "gather":
                indices = self.hidden("constant", "int32", x.shape[:1])
                indices.detail = [self.rng.randrange(x.shape[0]) for _ in range(x.shape[0])]
                self.add("gather", x.dtype, x.shape, [x, indices])

    def product(self) -> None:
        a = self.any(lambda node: len(node.shape) == 2 and node.dtype in NUMBERS and node.shape[1] < 64)
        rows, columns = a.shape
        transposes = self.rng.choice([(False, False), (False, False), (False, True), (True, False)])
        square = (columns, columns)
        if transposes[0]:
            b = self.shaped(a.dtype, a.shape)
        else:
            b = self.pick(lambda node: (node.dtype, node.shape) == (a.dtype, square)) or self.leaf(a.dtype, square)
        x = self.add("matmul", a.dtype, square if transposes[0] else (rows, columns), [a, b], transposes)
        for _ in range(self.rng.randint(0, 2)):
            x = self.elementwise(x)

    def convolution(self) -> None:
        x = self.pick(lambda node: node.dtype in FLOATS and len(node.shape) in (2, 3) and node.size < 200)
        if x is None:
            return
        has_channels = x.shape[-1] < 10 and (len(x.shape) == 3 or self.rng.random() < 0.5)
        channels = x.shape[-1] if has_channels else 1
        shape = (1, x.shape[0], x.size // x.shape[0] // channels, channels)
        images = self.hidden("reshape", x.dtype, shape, [x])
        kernel = self.leaf(x.dtype, (self.rng.choice([2, 3]), min(shape[2], 2), channels, channels))
        y = self.hidden("conv2d", x.dtype, shape, [images, kernel], self.rng.choice([1, 1, 2]))
        self.add("reshape", x.dtype, x.shape, [y])

    def emptiness(self) -> None:
        """An empty slice is worked on, and then joined to a tensor or summed."""
        x = self.any(lambda node: node.shape != ())
        axis = self.rng.randrange(len(x.shape))
        shape = x.shape[:axis] + (0,) + x.shape[axis + 1:]
        begin = tuple(self.rng.choice([0, x.shape[axis]]) * (i == axis) for i in range(len(shape)))
        none = self.hidden("slice", x.dtype, shape, [x], begin)
        none = self.hidden("logical_not" if x.dtype == "bool" else "square", x.dtype, shape, [none])
        if x.dtype == "bool" or self.rng.random() < 0.5:
            self.add("concat", x.dtype, x.shape, [none, self.shaped(x.dtype, x.shape)], axis)
        else:
            self.add("reduce_sum", x.dtype, x.shape[:axis] + x.shape[axis + 1:], [none], ((axis,), False))

    def view_of_read(self) -> None:
        """The variable is assigned between the view and its use."""
        variable = self.variable(self.dtypes[0], self.shapes[0])
        if self.rng.random() < 0.5:
            view = self.slice(self.read(variable), 0, 1, 1)
        else:
            view = self.add("reshape", variable.dtype, variable.shape[::-1], [self.read(variable)])
        self.elementwise(self.hidden("after", view.dtype, view.shape, [view, self.assign(variable)]))

    def function(self) -> None:
        """A `tf::function` that gives its first argument, and drops a Print of its second."""
        x = self.any()
        self.add("function", x.dtype, x.shape, [x, self.any()])

    def printing(self) -> None:
        items = [self.any() for _ in range(self.rng.choice([0, 1, 1, 2]))]
        if self.rng.random() < 0.7:
            x = self.any()
            self.add("Print", x.dtype, x.shape, [x, *items])
        else:
            self.add("print", "", (), items)

    def assign(self, variable: Node, value: Node | None = None) -> Node:
        value = value or self.shaped(variable.dtype, variable.shape)
        op = "assign" if value.dtype == "bool" else self.rng.choice(ASSIGNMENTS)
        return self.add(op, value.dtype, value.shape, [variable, value])

    def assignment(self) -> None:
        if self.graph.variables and self.rng.random() < 0.7:
            self.assign(self.rng.choice(self.graph.variables))
        else:
            value = self.any()
            self.assign(self.variable(value.dtype, value.shape), value)

    def erasure(self) -> None:
        x = self.choose([node for node in self.visible if node.dtype])
        self.add("erase", x.dtype, x.shape, [x])

    def twin(self) -> None:
        """Builds some nodes again with other numbers, as a helper that is called twice does. Their types are equal."""
        results = [node for node in self.visible if node.op == "result" and self.is_tangled]
        original = self.choose(results or [node for node in self.visible if node.dtype])
        copies: dict[Node, Node] = {}

        def copy(node: Node) -> Node:
            twin = copies[node] = dataclasses.replace(node, inputs=[copies.get(x, x) for x in node.inputs])
            if node.op == "number" and node.dtype in FLOATS:
                twin.detail = [node.detail[0] + 0.5 * self.rng.choice([2, 4])]
            elif node.op == "constant" and node.dtype in FLOATS:
                twin.detail = random_elements(self.rng, node.dtype, node.size)
            elif node.op == "parameter":
                twin.detail = (copies[node.detail[0]], node.detail[1])
            twin.parameters = [copy(parameter) for parameter in node.parameters]
            twin.blocks = [Block([copy(x) for x in block.nodes], [copies.get(x, x) for x in block.results])
                           for block in node.blocks]
            return twin

        def rebuild(node: Node, depth: int) -> None:
            is_gradient = node.op == "result" and node.inputs[0].op == "gradients"
            is_shared = is_gradient or node.op in ("placeholder", "variable", "parameter")
            if node in copies or is_shared or (depth <= 0 and node.op not in ("number", "read")):
                return
            # Reads go last, since they stand right before their user.
            for source in sorted(node.inputs, key=lambda source: source.op == "read"):
                rebuild(source, depth - (node.op != "result"))
            self.place(copy(node))
            for source in node.inputs:
                if source.op == "read":
                    copies.pop(source, None)

        rebuild(original, self.rng.randint(1, 3))
        if original in copies:
            self.visible.append(copies[original])
            self.apply("logical_xor" if original.dtype == "bool" else "add", original, copies[original])

    def cut_off(self, above: set[Node]) -> set[Node]:
        """No gradient passes through a `Tensor`, or a loop before the one that asks for it.

        In TensorFlow, none passes through the gradient of a loop either.
        """
        is_in_loop = any(node.op == "parameter" for node in self.visible)
        inside = set(self.scopes[-1].walk())

        def is_obstacle(node: Node) -> bool:
            if node.op == "result" and node.inputs[0].op == "gradients":
                return self.as_tensorflow and any(source.op in LOOPS for source in needed_by([node]))
            if node.op == "result" and node.inputs[0].op in LOOPS:
                return is_in_loop and node not in inside
            return node.op == "erase"

        return needed_by(filter(is_obstacle, above))

    def gradient(self) -> None:
        local = self.visible[self.first_local:]
        targets = [node for node in local if node.dtype in FLOATS and node.inputs]
        if not targets:
            return
        target = max(self.choose(targets), self.choose(targets), key=lambda node: len(needed_by([node])))
        above = needed_by([target])
        # From inside a loop, no gradient goes back through earlier iterations, so it asks for none that would.
        is_carried = any(node.op == "parameter" and node.dtype in FLOATS and node in above for node in self.visible)
        candidates = local if is_carried else self.visible + self.graph.variables
        reachable = above - self.cut_off(above) - {target}
        candidates = [node for node in candidates if node in reachable and node.dtype in FLOATS]
        weights = [5 if node.op in ("placeholder", "variable", "parameter") else 1 for node in candidates]
        if not candidates:
            return
        sources = list(dict.fromkeys(self.rng.choices(candidates, weights, k=2)))
        read = [variable for variable in self.graph.variables if variable in above]
        changes = [self.assign(self.rng.choice(read))] if read and self.rng.random() < 0.6 else []
        gradients = self.hidden("gradients", "", (), [target, *sources])
        for index, source in enumerate(sources):
            result = self.hidden("result", source.dtype, source.shape, [gradients], index)
            # Which forward effects a gradient needs is up to the derivatives' formulas, so it is made to need them all.
            if changes or any(node.is_effect for node in above):
                result = self.hidden("after", source.dtype, source.shape, [result, target, *changes])
            self.visible.append(result)

    def minimization(self) -> None:
        x = self.pick(lambda node: node.dtype in FLOATS and node.op != "variable") if len(self.scopes) == 1 else None
        if x is None:
            return
        variable = self.variable(x.dtype, x.shape)
        if variable not in self.cut_off(needed_by([x])):
            loss = self.scalar(self.apply("multiply", x, self.read(variable)))
            self.add("minimize", "", (), [loss, variable], 0.25)

    def feed_intermediate(self) -> None:
        nodes = list(self.graph.main.walk())
        # On a gradient's path the formulas would decide which values are used. Behind a Tensor a feed may be refused.
        unfit = needed_by(node for node in nodes if node.op in ("gradients", "minimize", "erase"))
        # As in TensorFlow, a control dependency runs even if it is fed.
        unfit |= {source for node in nodes if node.op == "after" for source in node.inputs[1:]}
        needed = needed_by(self.graph.main.results) - unfit
        candidates = [node for node in self.visible
                      if node in needed and node.inputs and node.dtype and node.op != "result"]
        if candidates:
            node = self.rng.choice(candidates)
            node.is_fed = True
            for feeds in self.graph.feeds:
                feeds[node] = random_elements(self.rng, node.dtype, node.size)

    # Control flow

    @contextmanager
    def scope(self, owner: Node) -> Iterator[Block]:
        outer = len(self.visible), self.first_local
        owner.blocks.append(Block())
        self.scopes.append(owner.blocks[-1])
        self.first_local = len(self.visible)
        self.visible += owner.parameters
        yield self.scopes[-1]
        self.used.update(self.scopes.pop().results)
        del self.visible[outer[0]:]
        self.first_local = outer[1]

    def body(self, like: Sequence[Node]) -> list[Node]:
        for _ in range(self.rng.randint(0 if self.first_local == len(self.visible) else 1, 2)):
            self.step()
        results = [self.shaped(node.dtype, node.shape) for node in like]
        for node in self.visible[self.first_local:]:
            if node not in self.used and node not in results and node.op != "parameter" and self.rng.random() < 0.8:
                results[-1] = self.hidden("after", like[-1].dtype, like[-1].shape, [results[-1], node])
        return results

    def finish(self, owner: Node, like: Sequence[Node], outer: Shape = (), first: int = 0) -> None:
        self.place(owner)
        for index, node in enumerate(like, first):
            self.add("result", node.dtype, outer + node.shape, [owner], index)

    def predicate(self) -> Node:
        counters = [node for node in self.visible if (node.op, node.dtype, node.shape) == ("parameter", "int32", ())]
        luck = self.rng.random()
        if counters and luck < 0.6:
            return self.apply("equal", counters[-1], self.number("int32", 1))
        if luck < 0.6:
            return self.placeholder("bool", ())
        x = self.scalar(self.any())
        return x if x.dtype == "bool" else self.apply("less", x, self.number(x.dtype))

    def some(self) -> list[Node]:
        return [self.choose([node for node in self.visible if node.dtype]) for _ in range(self.rng.choice([1, 1, 2]))]

    def cond(self) -> None:
        like = self.some()
        owner = Node("cond", inputs=[self.predicate()])
        for _ in range(2):
            with self.scope(owner) as block:
                block.results = self.body(like)
        self.finish(owner, like)

    def loop(self, op: str, inputs: list[Node], shapes: list[Shape]) -> Node:
        owner = Node(op, inputs=inputs)
        owner.parameters = [Node("parameter", source.dtype, shape, detail=(owner, index))
                            for index, (source, shape) in enumerate(zip(inputs, shapes))]
        return owner

    def while_loop(self) -> None:
        state = self.some()
        inputs = [self.hidden("constant", "int32", (), detail=[0]), *state]
        owner = self.loop("while_loop", inputs, [node.shape for node in inputs])
        counter = owner.parameters[0]
        self.used.add(counter)
        with self.scope(owner) as block:
            if self.rng.random() < 0.5:
                limit = self.placeholder("int32", (), lambda: [self.rng.randint(0, 3)])
            else:
                limit = self.number("int32", 2)
            block.results = [self.apply("less", counter, limit)]
            if self.rng.random() < 0.15:
                block.results = [self.add("Print", "bool", (), [*block.results, self.any()])]
        with self.scope(owner) as block:
            results = self.body(state)
            block.results = [self.apply("add", counter, self.number("int32", 1)), *results]
        self.finish(owner, state, first=1)

    def scan(self) -> None:
        elements = self.pick(lambda node: node.shape != () and node.shape[0] < 10)
        if elements is None:
            return
        state = [self.shaped(elements.dtype, elements.shape[1:]) for _ in range(self.rng.choice([1, 1, 2]))]
        owner = self.loop("scan", [*state, elements], [elements.shape[1:]] * (len(state) + 1))
        owner.detail = self.rng.random() < 0.3
        with self.scope(owner) as block:
            self.apply("logical_xor" if elements.dtype == "bool" else "add", owner.parameters[0], owner.parameters[-1])
            block.results = self.body(state)
        self.finish(owner, state, elements.shape[:1])

    def step(self) -> None:
        nesting = 0 if len(self.scopes) > 3 or self.count > 14 else 3 if self.is_tangled else 1
        steps: dict[Callable[[], object], float] = {
            self.elementwise: 8, self.conversion: 1, self.selection: 1, self.reduction: 2, self.rearrangement: 2.5,
            self.product: 2, self.printing: 3, self.assignment: 3, self.erasure: 1, self.twin: 3,
            self.convolution: 1.5, self.emptiness: 1, self.view_of_read: 1, self.function: 1, self.minimization: 1.5,
            self.gradient: 4 if self.is_tangled else 1,
            self.cond: 2 * nesting, self.while_loop: 1.3 * nesting, self.scan: 0.8 * nesting,
        }
        self.rng.choices(list(steps), list(steps.values()))[0]()

    def build(self) -> Graph:
        self.visible.append(self.placeholder(self.rng.choice(self.dtypes), self.rng.choice(self.shapes)))
        self.visible.append(self.placeholder(self.rng.choice(self.dtypes), self.shapes[1]))
        size = self.rng.randint(7, 13)
        while self.count < size:
            self.step()
        if self.is_tangled or self.rng.random() < 0.5:
            self.gradient()

        built = [node for node in self.visible if node.inputs or node.op == "print"]
        fetches = [node for node in built[:-1] if self.rng.random() < (0.06 if node in self.used else 0.85)]
        fetches += built[-1:] + [variable for variable in self.graph.variables if self.rng.random() < 0.15]
        self.rng.shuffle(fetches)
        self.graph.main.results = fetches
        if self.rng.random() < 0.3:
            self.feed_intermediate()
        for index, node in enumerate([*self.graph.placeholders, *self.graph.variables, *self.graph.main.walk()]):
            node.name = {"placeholder": "x", "variable": "v"}.get(node.op, "n") + str(index)
        return self.graph


def generate(seed: int, as_tensorflow: bool = False) -> tuple[Graph, reference.Trace]:
    """The seed's first graph that has one right answer, and that answer.

    `as_tensorflow` leaves out what typeflow does better: infinities and NaN, and second derivatives of loops.
    """
    for attempt in itertools.count():
        graph = _Generator(seed, attempt, as_tensorflow).build()
        try:
            return graph, reference.trace_of(graph)
        except Undecidable:
            continue
    raise AssertionError("unreachable")
