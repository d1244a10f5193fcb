"""Quantized operators, both the standard's and those that ONNX Runtime's quantizer writes.

They are written in floats, and tensors/quantized.py moves most products to integers. The other products take the
integers less their zero points, and scale only the sums, which are then exact as long as they stay under 2**24.
"""

from dataclasses import replace

import numpy as np

from ..dtypes import FLOAT, INT8, INT32, UINT8, Dtype, cpp_name, dtype_of, highest, is_float, lowest
from ..errors import require
from ..node import Node
from ..tensors.elementwise import cast, clip, compare, elementwise, maximum, minimum, where
from ..tensors.functions import function
from ..tensors.indexing import take
from ..tensors.layers import absorbed
from ..tensors.layout import along, channels_first, channels_last, reshape
from ..tensors.pieces import concat
from ..tensors.products import dense, matmul
from ..tensors.quantized import Dequantized, exact_sums, requantized
from ..tensors.reductions import reduce
from ..tensors.value import Value, constant
from .activations import leaky_relu, normalized_exponentials
from .convolution import convolution
from .matrices import transposed_if
from .pooling import average
from .registry import operator

ONE = constant(1, FLOAT)


def _spread(numbers: Value, x: Value, axis: int, block: int = 0) -> Value:
    """Scales or zero points, so that they broadcast to `x`: one in all, one along `axis`, or one for each block."""
    numbers = replace(numbers, is_weight=False)
    if numbers.size == 1:
        return reshape(numbers, ())
    if block:
        return take(numbers, np.arange(x.shape[axis]) // block, axis)
    return along(numbers, x.axis(axis), x.rank) if numbers.rank == 1 else numbers


def _are_numbers(*values: Value) -> bool:
    return all(each.is_constant and each.rank == 0 for each in values)


def dequantize(x: Value, scale: Value, zero: Value | None, axis: int = 1, block: int = 0) -> Value:
    require(not is_float(x.dtype) and scale.dtype == FLOAT, "it should take integers, and a scale that is a float")
    scale, zero = (_spread(each, x, axis, block) for each in (scale, cast(zero or constant(0), FLOAT)))
    y = elementwise("tf::onnx::dequantize($0, $1, $2)", lambda q, s, z: (q.astype(FLOAT) - z) * s, [x, scale, zero],
                    FLOAT, takes_numbers=True)
    if y.step and x.dtype in (INT8, UINT8) and _are_numbers(scale, zero) and 1e-30 < scale.array < 1e30:
        y.step.meaning = Dequantized(np.float32(scale.array), int(zero.array))
    if not y.is_constant:
        return y
    parts = tuple(np.broadcast_to(each.array, x.shape) for each in (x, scale, zero))
    return replace(y, source=x.source, quantized=parts if x.dtype in (INT8, UINT8) else ())


def quantize(x: Value, scale: Value, zero: Value | None, dtype: Dtype = UINT8, axis: int = 1, block: int = 0) -> Value:
    dtype = zero.dtype if zero else dtype
    require(dtype in (INT8, UINT8) and scale.dtype == FLOAT, f"quantizing to {dtype} is not supported")
    scale, zero = (_spread(each, x, axis, block) for each in (scale, cast(zero or constant(0), FLOAT)))
    if _are_numbers(scale, zero) and (y := requantized(x, dtype, np.float32(scale.array), int(zero.array))):
        return y
    return elementwise(f"tf::onnx::quantize<{cpp_name(dtype)}>($0, $1, $2)",
                       lambda data, s, z: np.clip(np.rint(data / s) + z, lowest(dtype), highest(dtype)),
                       [cast(x, FLOAT), scale, zero], dtype, takes_numbers=True)


@operator("DequantizeLinear", "com.microsoft.DequantizeLinear")
def dequantize_linear(node: Node) -> Value:
    node.choice("output_dtype", 0, 1, 10)
    return dequantize(node[0], node[1], node.optional(2), node.get("axis", 1), node.get("block_size", 0))


@operator("QuantizeLinear", "com.microsoft.QuantizeLinear")
def quantize_linear(node: Node) -> Value:
    node.ignore("saturate")  # It is for 8-bit floats, which are refused.
    node.choice("precision", 0, 1)
    zero = node.optional(2)
    require(not (zero and zero.is_narrower), "quantizing to fewer than 8 bits is not supported")
    return quantize(node[0], node[1], zero, dtype_of(node.get("output_dtype", 0) or 2), node.get("axis", 1),
                    node.get("block_size", 0))


@operator("DynamicQuantizeLinear")
def dynamic_quantize(node: Node) -> list[Value]:
    x = node[0]
    low = minimum(reduce("min", x, range(x.rank), keep=False), 0)
    high = maximum(reduce("max", x, range(x.rank), keep=False), 0)
    scale = where(compare(high, "==", low), 1, (high - low) / 255)
    zero = cast(function("tf::round", clip(0 - low / scale, 0, 255)), UINT8)
    return [quantize(x, scale, zero), scale, zero]


def _centred(x: Value, zero: Value | None, axis: int) -> Value:
    return dequantize(x, ONE, zero, axis)


def _scaled(sums: Value, scale: Value) -> Value:
    """A product of bytes scales each filter's sums by itself."""
    if sums.step and sums.step.meaning and scale.is_constant:
        channels = along(constant(np.ones(sums.shape[sums.order[-1]], FLOAT)), sums.order[-1], sums.rank)
        factors = scale.array * channels.array
        if y := absorbed(sums, factors, np.zeros_like(factors)):
            return y
    return sums * scale


def _requantized(sums: Value, scale: Value, node: Node, index: int) -> Value:
    """`scale` is that of the sums, and the result's scale and zero point are the inputs from `index` on."""
    return quantize(_scaled(sums, scale / reshape(node[index], ())), ONE, node[index + 1])


@operator("QLinearConv")
def quantized_conv(node: Node) -> Value:
    bias = node.optional(8)
    sums = convolution(node, _centred(node[0], node[2], 1), _centred(node[3], node[5], 0),
                       cast(bias, FLOAT) if bias else None)
    return _requantized(sums, reshape(node[1], ()) * _spread(node[4], sums, 1), node, 6)


@operator("QLinearMatMul")
def quantized_matmul(node: Node) -> Value:
    sums = dense(_centred(node[0], node[2], -2), _centred(node[3], node[5], -1))
    return _requantized(sums, _spread(node[1], sums, -2) * _spread(node[4], sums, -1), node, 6)


@operator("com.microsoft.QGemm")
def quantized_gemm(node: Node) -> Value:
    a, b, bias = transposed_if(node, "transA", node[0]), transposed_if(node, "transB", node[3]), node.optional(6)
    sums = dense(_centred(a, node[2], 0), _centred(b, node[5], 1), cast(bias, FLOAT) if bias else None)
    scale = reshape(node[1], ()) * _spread(node[4], sums, 1) * node.get("alpha", 1.0)
    return _requantized(sums, scale, node, 7) if node.optional(7) else _scaled(sums, scale)


@operator("MatMulInteger", "ConvInteger")
def integer_product(node: Node) -> Value:
    """Its sums are results, so they must be exact: floats serve only where no sum can pass 2**24."""
    is_matmul = node.operator == "MatMulInteger"
    a = _centred(node[0], node.optional(2), -2 if is_matmul else 1)
    b = _centred(node[1], node.optional(3), -1 if is_matmul else 0)
    zero = node.optional(2)
    if is_matmul and zero and not zero.is_constant and zero.size == 1 and b.quantized:
        # A zero point that only the run knows takes its share from the finished sums.
        if sums := exact_sums(dense(_centred(node[0], None, -2), b)):
            return sums - cast(reshape(zero, ()), INT32) * constant(b.array.astype(INT32).sum(0), INT32, b.source)
    if b.quantized and (sums := exact_sums(dense(a, b) if is_matmul else convolution(node, a, b, None))):
        return sums
    terms = a.shape[-1] if is_matmul else b.size // b.shape[0]
    if terms * 255 * 255 > 2**24:
        a, b = (elementwise("tf::cast<std::int32_t>($0)", None, [each], INT32) for each in (a, b))
    return cast(matmul(a, b) if is_matmul else convolution(node, a, b, None), INT32)


def _operand(node: Node, index: int) -> Value:
    return dequantize(node[index], node[index + 1], node.optional(index + 2))


def _result(node: Node, y: Value, index: int = 3) -> Value:
    return quantize(y, node[index], node.optional(index + 1), node[0].dtype)


@operator("com.microsoft.QLinearAdd", "com.microsoft.QLinearMul")
def quantized_arithmetic(node: Node) -> Value:
    a, b = _operand(node, 0), _operand(node, 3)
    return _result(node, a + b if node.operator == "QLinearAdd" else a * b, 6)


@operator("com.microsoft.QLinearSigmoid")
def quantized_sigmoid(node: Node) -> Value:
    return _result(node, function("tf::sigmoid", _operand(node, 0)))


@operator("com.microsoft.QLinearLeakyRelu")
def quantized_leaky_relu(node: Node) -> Value:
    return _result(node, leaky_relu(_operand(node, 0), node.get("alpha", 0.01)))


@operator("com.microsoft.QLinearSoftmax")
def quantized_softmax(node: Node) -> Value:
    return _result(node, normalized_exponentials(_operand(node, 0), node.get("axis", -1), node.required("opset")))


@operator("com.microsoft.QLinearAveragePool", "com.microsoft.QLinearGlobalAveragePool")
def quantized_pool(node: Node) -> Value:
    is_last = node.flag("channels_last")
    x = _operand(node, 0) if is_last else channels_last(_operand(node, 0))
    y = reduce("mean", x, range(1, x.rank - 1)) if "Global" in node.operator else average(node, x)
    return _result(node, y if is_last else channels_first(y))


@operator("com.microsoft.QLinearConcat")
def quantized_concat(node: Node) -> Value:
    parts = [_operand(node, index) for index in range(2, node.input_count, 3)]
    return quantize(concat(parts, node.required("axis")), node[0], node[1])
