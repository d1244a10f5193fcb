"""The translation of each ONNX operator, in terms of `tensors`. Importing a module registers its operators."""

from . import (activations, arithmetic, control, convolution, einsum, indexing, matrices, normalization, pooling,
               quantization, recurrent, reductions, resizing, sampling, sequences, shapes, signal, tabular,
               values)
from .registry import OPERATORS

__all__ = ["OPERATORS", "activations", "arithmetic", "control", "convolution", "einsum", "indexing", "matrices",
           "normalization", "pooling", "quantization", "recurrent", "reductions", "resizing", "sampling", "sequences",
           "shapes", "signal", "tabular", "values"]
