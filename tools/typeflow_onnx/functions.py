"""Operators that are defined by other operators: the model's own functions, and those of the ONNX standard."""

from collections.abc import Iterable, Mapping, Sequence

import onnx
from onnx import defs, helper

from .dtypes import ONNX_CODES
from .errors import Refusal, quoted, require
from .tensors.value import Value


def domain_of(name: str) -> str:
    return "" if name == "ai.onnx" else name


def opsets_of(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {domain_of(each.domain): each.version for each in imports}


def schema_of(node: onnx.NodeProto, opset: int) -> defs.OpSchema | None:
    try:
        return defs.get_schema(node.op_type, opset, domain_of(node.domain))
    except defs.SchemaError:
        return None


class Functions:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._own = {(each.domain, each.name, getattr(each, "overload", "")): each for each in model.functions}

    def own(self, node: onnx.NodeProto) -> onnx.FunctionProto | None:
        return self._own.get((node.domain, node.op_type, getattr(node, "overload", "")))

    def define(self, node: onnx.NodeProto, opset: int) -> bool:
        schema = schema_of(node, opset)
        return bool(self.own(node) or (schema and (schema.has_function or schema.has_context_dependent_function)))

    def expand(self, node: onnx.NodeProto, opset: int,
               inputs: Sequence[Value | None]) -> tuple[onnx.GraphProto, dict[str, int]]:
        """The graph that `node` stands for, with its attributes filled in, and the opsets that it is written in."""
        if function := self.own(node):
            defaults = {each.name: each for each in getattr(function, "attribute_proto", [])}
        else:
            function, defaults = _standard(node, opset, inputs)
        graph = onnx.GraphProto(node=function.node)
        graph.input.extend(onnx.ValueInfoProto(name=name) for name in function.input)
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in function.output)
        _fill_in(graph, {**defaults, **{each.name: each for each in node.attribute}})
        return graph, opsets_of(function.opset_import)


def _standard(node: onnx.NodeProto, opset: int,
              inputs: Sequence[Value | None]) -> tuple[onnx.FunctionProto, dict[str, onnx.AttributeProto]]:
    schema = schema_of(node, opset)
    assert schema is not None
    for attribute in node.attribute:
        require(attribute.name in schema.attributes, f"its attribute {quoted(attribute.name)} is not supported")
    require(len(inputs) <= schema.max_input, f"it has {len(inputs)} inputs, and should have {schema.max_input}")
    defaults = {name: each.default_value for name, each in schema.attributes.items() if each.default_value.type}
    if schema.has_function:
        versions = getattr(schema, "function_opset_versions", [])
        if not versions:
            return schema.function_body, defaults
        return onnx.FunctionProto.FromString(schema.get_function_with_opset_version(min(versions))), defaults

    types = [(onnx.TypeProto() if x is None else helper.make_tensor_type_proto(ONNX_CODES[x.dtype], x.shape))
             .SerializeToString() for x in inputs]
    if versions := getattr(schema, "context_dependent_function_opset_versions", []):
        body = schema.get_context_dependent_function_with_opset_version(min(versions), node.SerializeToString(), types)
    else:
        body = schema.get_context_dependent_function(node.SerializeToString(), types)
    if not body:
        raise Refusal("ONNX gives no definition of it for these attributes and inputs")
    return onnx.FunctionProto.FromString(body), defaults


def _fill_in(graph: onnx.GraphProto, given: Mapping[str, onnx.AttributeProto]) -> None:
    """Replaces each reference to an attribute of the function with the caller's value, or drops it if there is none."""
    for node in graph.node:
        for attribute in list(node.attribute):
            if attribute.ref_attr_name in given:
                name = attribute.name
                attribute.CopyFrom(given[attribute.ref_attr_name])
                attribute.name = name
            elif attribute.ref_attr_name:
                node.attribute.remove(attribute)
            elif attribute.HasField("g"):
                _fill_in(attribute.g, given)
