"""Walks a graph in order, and hands each node that the outputs need to its operator's translation."""

from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import onnx

from .dtypes import Shape, is_float
from .errors import Refusal, quoted, require
from .functions import Functions, domain_of, opsets_of, schema_of
from .node import Node
from .operators import OPERATORS
from .operators.indexing import MASKING, NEEDS_A_KNOWN_MASK
from .program import Member
from .tensors.value import Value, constant_of

OLDEST_OPSET, NEWEST_OPSET = 7, 27
DEEPEST_NESTING = 32
MOST_NODE_VISITS = 500_000
POST_PROCESSING = ("NonMaxSuppression", "ZipMap")

# An optional input that was left out is None. A value whose node was refused is not there at all.
Scope = ChainMap[str, "Value | None"]


class Seen(NamedTuple):
    """A value that a node gave."""

    name: str
    shape: Shape
    numbers: bytes  # If it is a small constant.


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def names_read(node: onnx.NodeProto) -> Iterator[str]:
    yield from filter(None, node.input)
    for graph in subgraphs(node):
        yield from (output.name for output in graph.output)
        for inner in graph.node:
            yield from names_read(inner)


def needed_nodes(graph: onnx.GraphProto, outputs: Sequence[str]) -> tuple[list[onnx.NodeProto], Counter[str]]:
    """The nodes that `outputs` depend on, each after those that it reads, and how often each value is read."""
    makers = {name: index for index, node in enumerate(graph.node) for name in node.output if name}
    uses, pending = Counter(outputs), list(outputs)
    reads: dict[int, list[str]] = {}
    while pending:
        if (index := makers.get(pending.pop())) is not None and index not in reads:
            reads[index] = list(names_read(graph.node[index]))
            uses.update(reads[index])
            pending += reads[index]

    # The standard asks for sorted nodes, but ONNX Runtime does not, and its quantizer leaves them unsorted.
    ordered: dict[int, None] = {}
    entered: set[int] = set()
    stack = sorted(reads, reverse=True)
    while stack:
        if stack[-1] in entered:
            ordered[stack.pop()] = None
        else:
            entered.add(stack[-1])
            stack += [makers[name] for name in reads[stack[-1]] if name in makers and makers[name] not in entered]
    return [graph.node[index] for index in ordered], uses


def full_name(node: onnx.NodeProto) -> str:
    return ".".join(filter(None, [domain_of(node.domain), node.op_type]))


def mention(node: onnx.NodeProto) -> str:
    which = f"node {quoted(node.name)}" if node.name else f"node that gives {quoted(next(iter(node.output), ''))}"
    return f"{quoted(full_name(node))[1:-1]}, the {which}"


class Tracer:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self._functions = Functions(model)
        self._depth = 0
        self._visits = 0
        self.seen: list[Seen] = []

    def run(self, inputs: Mapping[str, Value]) -> list[Value]:
        graph, opsets = self._model.graph, opsets_of(self._model.opset_import)
        return self._graph(graph, ChainMap(dict(inputs)), opsets, [each.name for each in graph.output], named=True)

    def unsupported_operators(self) -> list[str]:
        graph, opsets = self._model.graph, opsets_of(self._model.opset_import)
        nodes, _ = needed_nodes(graph, [each.name for each in graph.output])
        return list(dict.fromkeys(reason for node in nodes for reason in self._unsupported(node, opsets, depth=1)))

    def _graph(self, graph: onnx.GraphProto, scope: Scope, opsets: Mapping[str, int], outputs: Sequence[str],
               named: bool) -> list[Value]:
        """It goes on after a refusal, so that one message has all of them."""
        require(self._depth < DEEPEST_NESTING, f"graphs and functions nest more than {DEEPEST_NESTING} deep")
        nodes, uses = needed_nodes(graph, outputs)
        refusals = list(self._initialize(graph, scope, uses))
        lost = {tensor.name for tensor in graph.initializer if tensor.name not in scope}
        for node in nodes:
            if refusals and not lost.isdisjoint(names_read(node)):
                refusals += map(Refusal, self._unsupported(node, opsets, depth=1))
                lost.update(node.output)
                continue
            self._depth += 1
            try:
                for name, value in zip(node.output, self._node(node, scope, opsets, uses, named)):
                    if name and value is not None:
                        scope[name] = self._name(value, name, node, named)
            except Refusal as refusal:
                refusals.append(refusal)
                lost.update(node.output)
            finally:
                self._depth -= 1
        if refusals:
            raise Refusal(*dict.fromkeys(reason for each in refusals for reason in each.reasons),
                          inputs_to_pin=[name for each in refusals for name in each.inputs_to_pin])
        results = [scope.get(name) for name in outputs]
        for name, result in zip(outputs, results):
            require(result is not None, f"nothing computes the output {quoted(name)}")
            require(self._depth or not result or result.items is None, f"the output {quoted(name)} is not a tensor")
        return [result for result in results if result is not None]

    @staticmethod
    def _initialize(graph: onnx.GraphProto, scope: Scope, uses: Counter[str]) -> Iterator[Refusal]:
        for tensor in graph.initializer:
            if uses[tensor.name] and tensor.name not in scope.maps[0]:
                try:
                    x = constant_of(tensor)
                    is_weight = is_float(x.dtype) and x.size > 1 and bool(np.isfinite(x.array).all())
                    scope[tensor.name] = replace(x, source=tensor.name, is_weight=is_weight)
                except Refusal as refusal:
                    yield Refusal(f"the initializer {quoted(tensor.name)}: {refusal}")
        for sparse in graph.sparse_initializer:
            yield Refusal(f"the initializer {quoted(sparse.values.name)}: sparse tensors are not supported")

    def _unsupported(self, node: onnx.NodeProto, opsets: Mapping[str, int], depth: int = 0) -> Iterator[str]:
        """What can be said against a node without knowing its inputs. From a `depth` of 1, its graphs count too."""
        opset = opsets.get(domain_of(node.domain))
        schema = schema_of(node, opset or 0)
        if function := self._functions.own(node):
            for inner in function.node if depth < 4 else []:
                yield from self._unsupported(inner, {**opsets, **opsets_of(function.opset_import)}, depth + 1)
        elif full_name(node) not in OPERATORS and not self._functions.define(node, opset or 0):
            hint = f", nor known to onnx {onnx.__version__}" if schema is None and not domain_of(node.domain) else ""
            if node.op_type in POST_PROCESSING:
                options = " ".join(f"--output {quoted(name)[1:-1]}" for name in node.input[:2])
                hint = f"; to import what comes before it, pass {options}"
            yield f"{mention(node)}: this operator is not supported{hint}"
        elif depth and full_name(node) in MASKING:
            yield f"{mention(node)}: {NEEDS_A_KNOWN_MASK}"
        elif opset is None:
            yield f"{mention(node)}: the model names no opset for it"
        elif not domain_of(node.domain):
            version = schema.since_version if schema else opset
            oldest = schema_of(node, OLDEST_OPSET)
            if version > NEWEST_OPSET or (oldest and version < oldest.since_version):
                yield f"{mention(node)}: it is of opset {opset}, and {OLDEST_OPSET} to {NEWEST_OPSET} are supported"
        declared = schema.attributes if schema and not function else {}
        for attribute in node.attribute:
            if attribute.name in declared and attribute.type != int(declared[attribute.name].type):
                yield f"{mention(node)}: its attribute {attribute.name} is of the wrong type"
        for graph in subgraphs(node):
            for inner in graph.node if depth else []:
                yield from self._unsupported(inner, opsets, depth)

    def _node(self, proto: onnx.NodeProto, scope: Scope, opsets: Mapping[str, int], uses: Counter[str],
              named: bool) -> Sequence[Value | None]:
        if not self._functions.own(proto) and (reasons := list(self._unsupported(proto, opsets))):
            raise Refusal(*reasons)
        try:
            self._visits += 1
            require(self._visits <= MOST_NODE_VISITS, f"the model unfolds to more than {MOST_NODE_VISITS:,} nodes")
            for name in proto.input:
                require(name in scope or not name, f"nothing computes its input {quoted(name)}")
            inputs = [scope[name] if name else None for name in proto.input]
            if full_name(proto) in OPERATORS and not self._functions.own(proto):
                return self._translate(proto, inputs, scope, opsets, uses, named)
            return self._expand(proto, inputs, opsets, uses)
        except Refusal as refusal:
            raise Refusal(*(f"{mention(proto)}: {reason}" for reason in refusal.reasons),
                          inputs_to_pin=refusal.inputs_to_pin) from refusal
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise Refusal(f"{mention(proto)}: its inputs and attributes do not fit together ({error})") from error

    def _translate(self, proto: onnx.NodeProto, inputs: Sequence[Value | None], scope: Scope,
                   opsets: Mapping[str, int], uses: Counter[str], named: bool) -> Sequence[Value | None]:
        def run_graph(graph: onnx.GraphProto, arguments: Sequence[Value], outputs: Sequence[str] = ()) -> list[Value]:
            require(len(arguments) == len(graph.input), f"its graph should have {len(arguments)} inputs")
            inner = scope.new_child({each.name: x for each, x in zip(graph.input, arguments)})
            return self._graph(graph, inner, opsets, outputs or [each.name for each in graph.output], named)

        node = Node(proto, opsets[domain_of(proto.domain)], inputs, run_graph, lambda name: uses[name] if name else 0,
                    self._model.producer_name)
        translated = OPERATORS[full_name(proto)](node)
        results = [translated] if isinstance(translated, Value) else translated
        node.check_all_was_read()
        for index in range(len(results), len(proto.output)):
            require(not node.wants(index), f"its output {index} is not supported")
        return results

    def _expand(self, proto: onnx.NodeProto, inputs: Sequence[Value | None], opsets: Mapping[str, int],
                uses: Counter[str]) -> Sequence[Value | None]:
        graph, own_opsets = self._functions.expand(proto, opsets.get(domain_of(proto.domain), 0), inputs)
        scope: Scope = ChainMap({each.name: None for each in graph.input})
        scope.update({each.name: x for each, x in zip(graph.input, inputs)})
        wanted = [inner.name for inner, name in zip(graph.output, proto.output) if name and uses[name]]
        results = dict(zip(wanted, self._graph(graph, scope, {**opsets, **own_opsets}, wanted, named=False)))
        return [results.get(inner.name) for inner in graph.output]

    def _name(self, value: Value, name: str, node: onnx.NodeProto, named: bool) -> Value:
        """Gives a node's output its name. Those inside a function get none, since each call would repeat them."""
        is_small = value.is_constant and value.size < 64
        self.seen.append(Seen(name, value.shape, value.array.tobytes() if is_small else b""))
        if value.result is None:
            # PyTorch stores equal weights once, and gives the others their names with an Identity.
            renames = named and (not value.source or node.op_type == "Identity")
            return replace(value, source=name) if renames else value
        step = value.step
        if step and not value.result.name:
            value.result.kind = node.op_type if len(step.results) == 1 else ""
            if named:
                value.result.name, value.result.order = name, value.order
        for operand in step.operands if step else []:
            if isinstance(operand, Member) and not operand.node:
                operand.node = node.name or node.op_type
        return value
