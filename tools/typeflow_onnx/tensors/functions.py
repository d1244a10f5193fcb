"""typeflow's functions of one tensor, each with its meaning in NumPy."""

import math

import numpy as np

from ..dtypes import BOOL, Array, is_float
from ..errors import require
from .elementwise import call
from .steps import Fold
from .value import Value

_erf = np.vectorize(math.erf, otypes=[float])


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


OF_ANY_NUMBERS: dict[str, Fold] = {
    "tf::abs": np.abs, "tf::negative": np.negative, "tf::sign": np.sign, "tf::square": np.square, "tf::round": np.rint,
    "tf::logical_not": np.logical_not, "nn::relu": lambda x: np.maximum(x, 0), "nn::relu6": lambda x: np.clip(x, 0, 6),
}

OF_FLOATS: dict[str, Fold] = {
    "tf::ceil": np.ceil, "tf::floor": np.floor, "tf::reciprocal": np.reciprocal, "tf::sqrt": np.sqrt,
    "tf::rsqrt": lambda x: 1 / np.sqrt(x), "tf::exp": np.exp, "tf::expm1": np.expm1, "tf::log": np.log,
    "tf::sin": np.sin, "tf::cos": np.cos, "tf::tan": np.tan, "tf::asin": np.arcsin, "tf::acos": np.arccos,
    "tf::atan": np.arctan, "tf::sinh": np.sinh, "tf::cosh": np.cosh, "tf::tanh": np.tanh, "tf::asinh": np.arcsinh,
    "tf::acosh": np.arccosh, "tf::atanh": np.arctanh, "tf::erf": _erf, "tf::sigmoid": _sigmoid,
    "tf::is_nan": np.isnan, "tf::is_inf": np.isinf,
    "nn::elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "nn::softplus": lambda x: np.logaddexp(x, 0),
    "nn::softsign": lambda x: x / (1 + np.abs(x)),
    "nn::hard_swish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "nn::gelu": lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2,
    "nn::gelu<nn::approximate>": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
}


def function(name: str, x: Value) -> Value:
    require(name in OF_ANY_NUMBERS or is_float(x.dtype), f"{name} takes floats, not {x.dtype}")
    fold = OF_ANY_NUMBERS.get(name) or OF_FLOATS[name]
    return call(name, fold, x, dtype=BOOL if name.startswith("tf::is_") else x.dtype)
