"""Element types, as ONNX, NumPy and C++ name them, and ONNX's tensors as NumPy's."""

from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import numpy_helper

from .errors import Refusal

Array: TypeAlias = np.ndarray[Any, Any]
Dtype: TypeAlias = np.dtype[Any]
Shape = tuple[int, ...]

FLOAT, DOUBLE, INT32, INT64, INT8, UINT8, BOOL = map(np.dtype, ["f4", "f8", "i4", "i8", "i1", "u1", "?"])

CPP_NAMES = {FLOAT: "float", DOUBLE: "double", INT32: "std::int32_t", INT64: "std::int64_t", INT8: "std::int8_t",
             UINT8: "std::uint8_t", BOOL: "bool"}

ONNX_CODES = {FLOAT: 1, UINT8: 2, INT8: 3, INT32: 6, INT64: 7, BOOL: 9, DOUBLE: 11}
FLOAT16, BFLOAT16, UINT4, INT4 = 10, 16, 21, 22

# Constants of these types are widened. Only float16 is also computed with, as float.
WIDENED = {FLOAT16: FLOAT, BFLOAT16: FLOAT, UINT4: UINT8, INT4: INT8}


def dtype_of(code: int) -> Dtype:
    """The dtype of a computed value whose ONNX type is `code`."""
    if code == FLOAT16:
        return FLOAT
    for dtype, known in ONNX_CODES.items():
        if code == known:
            return dtype
    names = {number: name.lower() for name, number in onnx.TensorProto.DataType.items()}
    raise Refusal(f"typeflow has no dtype {names.get(code, code)}")


def cpp_name(dtype: Dtype) -> str:
    return CPP_NAMES[dtype]


def is_float(dtype: Dtype) -> bool:
    return bool(dtype.kind == "f")


def lowest(dtype: Dtype) -> float:
    return -float("inf") if is_float(dtype) else int(np.iinfo(dtype).min)


def highest(dtype: Dtype) -> float:
    return float("inf") if is_float(dtype) else int(np.iinfo(dtype).max)


def array_of(tensor: onnx.TensorProto) -> Array:
    dtype = WIDENED[tensor.data_type] if tensor.data_type in WIDENED else dtype_of(tensor.data_type)
    try:
        data = numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError) as error:
        raise Refusal(f"the onnx package cannot read its numbers ({error})") from error
    if tensor.data_type == BFLOAT16 and data.dtype.itemsize == 2:  # Some versions of onnx give only the bits.
        data = (data.view(np.uint16).astype(np.uint32) << 16).view(FLOAT)
    return data.astype(dtype, copy=False)
