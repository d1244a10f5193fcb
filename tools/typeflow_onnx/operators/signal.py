"""Fourier transforms, as matrix products. A complex tensor has a last axis of 2 in ONNX."""

import math
from dataclasses import dataclass

import numpy as np

from ..dtypes import Array, Dtype, dtype_of
from ..errors import require
from ..node import Node
from ..tensors.indexing import take
from ..tensors.layout import move_axis, reshape
from ..tensors.pieces import between, concat, pad, reverse, row, stack
from ..tensors.products import matmul
from ..tensors.value import Value, check_size, constant
from .registry import operator

LONGEST_DIRECT_TRANSFORM = 128


@dataclass(frozen=True)
class Complex:
    real: Value
    imaginary: Value | None = None


def _parts(x: Value) -> Complex:
    require(x.shape[-1] in (1, 2), "the last axis of its input should have 1 or 2 elements")
    return Complex(*(row(x, part, x.rank - 1) for part in range(x.shape[-1])))


def _roots(rows: int, columns: int, length: int, sign: int, dtype: Dtype) -> tuple[Value, Value]:
    check_size((rows, columns))
    angles: Array = np.outer(np.arange(rows), np.arange(columns)) % length * (sign * 2 * np.pi / length)
    return constant(np.cos(angles), dtype, f"cosines_{length}"), constant(np.sin(angles), dtype, f"sines_{length}")


def _transform(x: Complex, sign: int) -> tuple[Value, Value]:
    """Along the last axis. A long one is laid out as a square, and transformed down its columns and along its rows."""
    *leading, length = x.real.shape
    height = max(n for n in range(1, math.isqrt(length) + 1) if length % n == 0)
    if length <= LONGEST_DIRECT_TRANSFORM or height == 1:
        cosines, sines = _roots(length, length, length, sign, x.real.dtype)
        if x.imaginary is None:
            return matmul(x.real, cosines), matmul(x.real, sines)
        return (matmul(x.real, cosines) - matmul(x.imaginary, sines),
                matmul(x.real, sines) + matmul(x.imaginary, cosines))

    def columns(part: Value) -> Value:
        return move_axis(reshape(part, [*leading, height, -1]), -1, -2)

    real, imaginary = _transform(Complex(columns(x.real), columns(x.imaginary) if x.imaginary else None), sign)
    cosines, sines = _roots(length // height, height, length, sign, real.dtype)
    twiddled = [real * cosines - imaginary * sines, real * sines + imaginary * cosines]
    real, imaginary = _transform(Complex(*(move_axis(part, -1, -2) for part in twiddled)), sign)
    return reshape(move_axis(real, -1, -2), x.real.shape), reshape(move_axis(imaginary, -1, -2), x.real.shape)


def _fitted(x: Value, length: int) -> Value:
    """Cut or padded along the axis before the last."""
    return pad(x, [(0, length - x.shape[-2] if axis == x.rank - 2 else 0) for axis in range(x.rank)])


def _spectrum(x: Value, sign: int, is_one_sided: bool) -> Value:
    """(...,length,1 or 2) -> (...,bins,2). Its two parts stay apart in memory, since they are taken apart next."""
    bins = x.shape[-2] // 2 + 1 if is_one_sided else x.shape[-2]
    return move_axis(stack([between(part, x.rank - 2, 0, bins) for part in _transform(_parts(x), sign)], 0), 0, -1)


@operator("DFT")
def dft(node: Node) -> Value:
    axis = node.known(2).item() if node.optional(2) else node.get("axis", 1 if node.opset < 20 else -2)
    x, is_inverse, is_one_sided = move_axis(node[0], axis, -2), node.flag("inverse"), node.flag("onesided")
    is_to_real = is_inverse and is_one_sided
    length = node.known(1).item() if node.optional(1) else 2 * (x.shape[-2] - 1) if is_to_real else x.shape[-2]
    if is_to_real:
        half = _fitted(x, length // 2 + 1)
        mirrored = reverse(between(half, x.rank - 2, 1, (length + 1) // 2), x.rank - 2)
        whole = concat([half, mirrored * constant([1, -1][:x.shape[-1]], x.dtype)], -2)
        return move_axis(between(_spectrum(whole, 1, False), x.rank - 1, 0, 1) / length, -2, axis)
    y = _spectrum(_fitted(x, length), 1 if is_inverse else -1, is_one_sided)
    return move_axis(y / length if is_inverse else y, -2, axis)


@operator("STFT")
def stft(node: Node) -> Value:
    x, hop, window = node[0], node.known(1).item(), node.optional(2)
    x = reshape(x, (*x.shape, 1)) if x.rank == 2 else x
    length = node.known(3).item() if node.optional(3) else node[2].size
    require(hop > 0 and 0 < length <= x.shape[1], f"frames of {length} do not fit a signal of {x.shape[1]}")
    frames = take(x, np.arange(0, x.shape[1] - length + 1, hop)[:, None] + np.arange(length), 1)
    return _spectrum(frames * reshape(window, [length, 1]) if window else frames, -1, node.flag("onesided", True))


@operator("MelWeightMatrix")
def mel_weights(node: Node) -> Value:
    bands, length, rate, low, high = (node.known(index).item() for index in range(5))
    low, high = (2595 * math.log10(1 + hertz / 700) for hertz in (low, high))
    mels = low + np.arange(bands + 2) * (high - low) / (bands + 2)
    edges = ((length + 1) * 700 * (10**(mels / 2595) - 1) // rate).astype(int)
    weights = np.zeros(check_size((length // 2 + 1, bands)))
    for band, (left, centre, right) in enumerate(zip(edges, edges[1:], edges[2:])):
        weights[left:centre, band] = np.arange(centre - left) / max(centre - left, 1)
        weights[centre:right, band] = np.arange(right - centre, 0, -1) / max(right - centre, 1)
        weights[centre, band] = 1
    return constant(weights, dtype_of(node.get("output_datatype", 1)))
