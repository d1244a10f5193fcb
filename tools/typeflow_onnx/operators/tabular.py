"""What scikit-learn's scalers, linear models and networks use of `ai.onnx.ml`. Their weights are attributes."""

from ..dtypes import FLOAT, INT64
from ..errors import require
from ..node import Node
from ..tensors.elementwise import cast, compare, where
from ..tensors.functions import function
from ..tensors.indexing import gather
from ..tensors.layout import expand_dims, reshape, squeeze, transpose
from ..tensors.products import dense
from ..tensors.reductions import position_of, reduce, softmax
from ..tensors.value import Value, constant
from .registry import operator


def _rows(x: Value) -> Value:
    return x if x.rank > 1 else expand_dims(x, 0)


@operator("ai.onnx.ml.ArrayFeatureExtractor")
def features(node: Node) -> Value:
    return gather(_rows(node[0]), reshape(node[1], [-1]), -1)


@operator("ai.onnx.ml.Binarizer")
def binarizer(node: Node) -> Value:
    return cast(compare(node[0], ">", node.get("threshold", 0.0)), node[0].dtype)


@operator("ai.onnx.ml.Scaler")
def scaler(node: Node) -> Value:
    offset, scale = (constant(node.required(name), FLOAT, name) for name in ("offset", "scale"))
    return (cast(node[0], FLOAT) - offset) * scale


@operator("ai.onnx.ml.Normalizer")
def normalizer(node: Node) -> Value:
    x, kind = cast(node[0], FLOAT), node.choice("norm", "MAX", "L1", "L2")
    if kind == "L2":
        norm = function("tf::sqrt", reduce("sum", function("tf::square", x), [-1]))
    else:
        norm = reduce("max", x, [-1]) if kind == "MAX" else reduce("sum", function("tf::abs", x), [-1])
    return x / where(compare(norm, "==", 0), 1, norm)


def _linear(node: Node, targets: int) -> Value:
    kernel = reshape(constant(node.required("coefficients"), FLOAT, node.name or "linear", True), [targets, -1])
    bias = constant(node.get("intercepts", [0.0] * targets), FLOAT)
    return dense(_rows(cast(node[0], FLOAT)), transpose(kernel, [1, 0]), bias)


@operator("ai.onnx.ml.LinearRegressor")
def linear_regressor(node: Node) -> Value:
    node.choice("post_transform", "NONE")
    return _linear(node, node.get("targets", 1))


@operator("ai.onnx.ml.LinearClassifier")
def linear_classifier(node: Node) -> list[Value]:
    node.ignore("multi_class")  # It says how the model was trained.
    require(node.has("classlabels_ints"), "strings as labels are not supported")
    labels = constant(node.required("classlabels_ints"), INT64, "labels")
    require(len(node.required("intercepts")) == labels.size > 1, "it should have one score for each class")
    scores, transform = _linear(node, labels.size), node.choice("post_transform", "NONE", "SOFTMAX", "LOGISTIC")
    label = gather(labels, squeeze(position_of("max", scores, 1), 1), 0)
    if transform == "NONE":
        return [label, scores]
    return [label, softmax(scores, 1) if transform == "SOFTMAX" else function("tf::sigmoid", scores)]
