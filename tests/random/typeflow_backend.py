"""Writes graphs as a C++ program of typed expressions, on top of harness.hpp."""

from collections.abc import Iterable, Sequence

from graph_model import Block, Graph, Node
from operations import REDUCTIONS

TYPES = {"float32": "float", "float64": "double", "int32": "std::int32_t", "int64": "std::int64_t",
         "int8": "std::int8_t", "uint8": "std::uint8_t", "bool": "bool"}


def _list(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _spec(node: Node) -> str:
    return _list([TYPES[node.dtype], *node.shape])


def _name(node: Node) -> str:
    return str(node.detail[0]) if node.op == "number" else node.inputs[0].name if node.op == "read" else node.name


def _tuple(nodes: Iterable[Node]) -> str:
    return f"std::make_tuple({_list(map(_name, nodes))})"


def _structure(nodes: Sequence[Node]) -> str:
    """One tensor needs no tuple, and compiles faster without."""
    return _name(nodes[0]) if len(nodes) == 1 else _tuple(nodes)


def _part(structure: str, index: int, count: int) -> str:
    return structure if count == 1 else f"std::get<{index}>({structure})"


def _function(parameters: str, block: Block, prologue: Sequence[str] = ()) -> str:
    lines = "\n".join([*prologue, *_statements(block), f"return {_structure(block.results)};"])
    return f"[&]({parameters}) {{\n  " + lines.replace("\n", "\n  ") + "\n}"


def _control_flow(node: Node) -> str:
    if node.op == "cond":
        return f"tf::cond({_name(node.inputs[0])}, {_list(_function('', block) for block in node.blocks)})"
    if node.op == "while_loop":
        parameters = _list(f"const auto& {parameter.name}" for parameter in node.parameters)
        return f"tf::while_loop({_list(_function(parameters, block) for block in node.blocks)}, {_tuple(node.inputs)})"
    *state, row = node.parameters
    parts = [f"const auto& {part.name} = {_part('state', i, len(state))};" for i, part in enumerate(state)]
    step = _function(f"const auto& state, const auto& {row.name}", node.blocks[0], parts)
    return f"tf::scan({step}, {_name(node.inputs[-1])}, {_structure(node.inputs[:-1])}, {{{str(node.detail).lower()}}})"


def _expression(node: Node) -> str:
    names = [_name(source) for source in node.inputs]
    operands = _list(names)
    if node.blocks:
        return _control_flow(node)
    if node.op in REDUCTIONS:
        return f"tf::{node.op}<{_list(node.detail[0])}>({operands}{', tf::keepdims' * node.detail[1]})"
    match node.op:
        case "constant":
            return f"tf::constant({node.name}_value)"
        case "result":
            owner = node.inputs[0]
            return _part(owner.name, node.detail, len(owner.blocks[-1].results if owner.blocks else owner.inputs[1:]))
        case "gradients":
            return f"tf::gradients({names[0]}, {_structure(node.inputs[1:])}, {{tf::UnconnectedGradients::ZERO}})"
        case "Print":
            return f'tf::Print({names[0]}, {_tuple(node.inputs[1:])}, {{.message = "@{node.name} ", .summarize = -1}})'
        case "print":
            return f"""tf::print({_list(['{.summarize = -1}', f'"@{node.name}"', *names])})"""
        case "function":
            show = f'tf::Print(y, std::tuple{{y}}, {{.message = "@{node.name} ", .summarize = -1}})'
            return f"tf::function([](auto x, auto y) {{ {show}; return x; }})({operands})"
        case "minimize":
            return f"tf::group({names[0]}, tf::train::GradientDescentOptimizer({node.detail}).minimize({operands}))"
        case "conv2d":
            dilations = f"tf::nn::dilations{{{node.detail}, {node.detail}}}"
            return f"tf::nn::conv2d<tf::nn::strides{{1, 1}}, tf::nn::same, {dilations}>({operands})"
        case "after":
            return f"tf::control_dependencies({_tuple(node.inputs[1:])}, [&] {{ return {names[0]}; }})"
        case "erase":
            return f"tf::Tensor<{_spec(node)}>({operands})"
        case "cast":
            return f"tf::cast<{TYPES[node.dtype]}>({operands})"
        case "reshape" | "broadcast_to":
            return f"tf::{node.op}<{_list(node.shape)}>({operands})"
        case "transpose":
            return f"tf::transpose<{_list(node.detail)}>({operands})"
        case "argmax" | "concat" | "reverse":
            return f"tf::{node.op}<{node.detail}>({operands})"
        case "slice":
            return f"tf::slice<std::array{{{_list(node.detail)}}}, std::array{{{_list(node.shape)}}}>({operands})"
        case "softmax":
            return f"tf::nn::softmax({operands})"
        case "matmul":
            flags = (flag for flag, is_set in zip(("tf::transpose_a", "tf::transpose_b"), node.detail) if is_set)
            return f"tf::matmul<{_list(flags)}>({operands})"
    return f"tf::{node.op.replace('.', '::')}({operands})"


def _statements(block: Block) -> list[str]:
    built = (node for node in block.nodes if node.op not in ("number", "read"))
    return [f"const auto {node.name} = {_expression(node)};" for node in built]


def _constants(graph: Graph) -> list[Node]:
    return [node for node in graph.main.walk() if node.op == "constant"]


def _graph_function(graph: Graph) -> str:
    fetches = graph.main.results
    fed = [node.name for node in graph.feeds[0]]
    lines = [f"const auto {x.name}_value = input<{_spec(x)}>();" for x in _constants(graph)]
    lines += [f"const auto {v.name} = tf::Variable(input<{_spec(v)}>());" for v in graph.variables]
    lines += [f'const auto {x.name} = tf::placeholder<"{x.name}", {_spec(x)}>();' for x in graph.placeholders]
    lines += _statements(graph.main)
    lines += ["tf::Session session = open_session();", "session.run(tf::global_variables_initializer());"]
    if graph.is_prepared:
        lines.append(f"const auto step = session.make_callable({_list([_structure(fetches), *fed])});")
        call = f"step({_list(f'{name}_value' for name in fed)})"
    else:
        feeds = (f"tf::feed({name}, {name}_value)" for name in fed)
        call = f"session.run({_list([*map(_name, fetches), *feeds])})"
    lines += [
        f"for (int run = 0; run < {len(graph.feeds)}; ++run) try {{",
        *(f"  const auto {x.name}_value = input<{_spec(x)}>();" for x in graph.feeds[0]),
        f"  const auto& results = {call};",
        *(f"  show({_part('results', i, len(fetches))});" for i in range(len(fetches))),
        "} catch (const tf::Error& error) { show(error); }",
        *(f"show(session.run({variable.name}));" for variable in graph.variables),
    ]
    return f"void graph_{graph.seed}() {{\n  " + "\n".join(lines).replace("\n", "\n  ") + "\n}\n"


def program(graphs: Sequence[Graph]) -> str:
    calls = "".join(f'  if (seed == "{graph.seed}") graph_{graph.seed}();\n' for graph in graphs)
    main = f"int main(int, char** arguments) {{\n  const std::string_view seed = arguments[1];\n{calls}}}\n"
    return "\n".join(["using namespace harness;\n", *map(_graph_function, graphs), main])


def standard_input(graph: Graph) -> str:
    tensors = [node.detail for node in _constants(graph) + graph.variables]
    tensors += [elements for feeds in graph.feeds for elements in feeds.values()]
    return "".join(" ".join(str(+element) for element in tensor) + "\n" for tensor in tensors)
