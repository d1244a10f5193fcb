"""Compiles small models, and compares them with the importer's constant folding, which ONNX's node tests check.

The two share the operators' formulas, but not layers, kernels, layouts, loops or names, which these models are about.
"""

import tempfile
import unittest
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from building import BOOL, INT64, Graph, tensor
from onnx import helper
from programs import Call, folded, run_together
from typeflow_onnx.dtypes import Array
from typeflow_onnx.translation import translate

AWKWARD_NAMES = ['a"b\\', "x\n#error */ y", "class", "errno", "a.b", "a/b", "é??/", "0", "tf", "\0", "$0"]


def images() -> onnx.ModelProto:
    graph = Graph(tensor("x", ["batch", 2, 6, 6]))
    x = graph.Conv("x", graph.weight("stem.weight", 4, 2, 3, 3), pads=[1, 0, 0, 1])
    x = graph.BatchNormalization(x, *(graph.weight(name, 4, low=0.5, high=1) for name in "sbmv"))
    x = graph.PRelu(x, graph.weight("slope", 4, 1, 1))
    y = graph.Conv(x, graph.weight("depthwise.weight", 4, 1, 3, 3), graph.weight("depthwise.bias", 4), group=4,
                   auto_pad="SAME_LOWER")
    x = graph.Concat(graph.Mul(y, graph.GlobalAveragePool(x)), x, axis=1)
    x = graph.Slice(graph.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1), [2], [7], [1])
    rows = graph.Reshape(x, graph.Concat(graph.Slice(graph.Shape(x), [0], [2]), [-1], axis=0))
    y = graph.MatMul(graph.Transpose(graph.Softmax(rows, axis=1), perm=[0, 2, 1]), graph.weight("head.weight", 5, 3))
    return graph.model(graph.Add(y, graph.weight("head.bias", 3)), x)


def sequences() -> onnx.ModelProto:
    graph = Graph(tensor("x", [3, "batch", 2]))
    weights = [graph.weight("w", 1, 8, 2), graph.weight("r", 1, 8, 2), graph.weight("b", 1, 16)]
    return graph.model(*graph.LSTM("x", *weights, hidden_size=2, direction="reverse", out=["y", "h", "c"]))


def batch_first_sequences() -> onnx.ModelProto:
    graph = Graph(tensor("x", ["batch", 3, 2]))
    weights = [graph.weight("w", 1, 6, 2), graph.weight("r", 1, 6, 2)]
    y = graph.GRU(graph.Transpose("x", perm=[1, 0, 2]), *weights, hidden_size=2, linear_before_reset=1)
    return graph.model(graph.Transpose(y, perm=[2, 0, 1, 3]))


def attention() -> onnx.ModelProto:
    """With the reshapes of PyTorch's MultiheadAttention, which puts time first and joins the heads to the batch."""
    graph = Graph(tensor("x", ["batch", 3, 4]))
    heads = graph.Transpose(graph.Reshape(graph.Transpose("x", perm=[1, 0, 2]), [3, -1, 2]), perm=[1, 0, 2])
    mixed = graph.MatMul(graph.MatMul(heads, graph.Transpose(heads, perm=[0, 2, 1])), heads)
    y = graph.Gemm(graph.Reshape(graph.Transpose(mixed, perm=[1, 0, 2]), [-1, 4]), graph.weight("out", 4, 4))
    return graph.model(graph.Transpose(graph.Reshape(y, [3, -1, 4]), perm=[1, 0, 2]))


def control() -> onnx.ModelProto:
    graph = Graph(tensor("x", [4]), tensor("trips", [], INT64), tensor("flag", [], BOOL))
    body = Graph(tensor("i"), tensor("goes_on"), tensor("sum"), prefix="body")
    total = graph.Loop("trips", "", "x", body=body.giving("goes_on", body.Add("sum", graph.weight("step", 4))))
    if_true, if_false = Graph(prefix="t"), Graph(prefix="f")
    return graph.model(graph.If("flag", then_branch=if_true.giving(if_true.Neg(total)),
                                else_branch=if_false.giving(if_false.Abs("x"))))


def quantized() -> onnx.ModelProto:
    """Its scales are powers of two, so that floats give just what integers do."""
    graph, step = Graph(tensor("x", ["batch", 3, 5, 4])), np.float32(1 / 32)

    def rounded(x: str, zero: np.integer) -> str:
        return str(graph.DequantizeLinear(graph.QuantizeLinear(x, step, zero), step, zero))

    def integers(name: str, *shape: int) -> str:
        return graph.weight(name, *shape, dtype=np.int8, low=-128, high=128)

    def kernel(name: str, *shape: int) -> str:
        scales = np.float32(2.0**-(6 + np.arange(shape[0]) % 3))
        return str(graph.DequantizeLinear(integers(name, *shape), scales, axis=0))

    bias = graph.DequantizeLinear(graph.weight("bias", 6, dtype=np.int32, low=-99, high=99), step)
    x = graph.Conv(rounded("x", np.int8(-3)), kernel("stem", 6, 3, 3, 3), bias, pads=[1, 0, 1, 2])
    x = rounded(graph.Clip(x, np.float32(-0.5), np.float32(2)), np.uint8(100))
    x = rounded(graph.Relu(graph.Conv(x, kernel("depthwise", 6, 1, 2, 2), group=6)), np.int8(-128))
    x = rounded(graph.MaxPool(x, kernel_shape=[2, 2], pads=[1, 0, 0, 1]), np.int8(-128))
    scores = graph.Add(graph.Gemm(graph.Flatten(x), kernel("head", 3, 72), transB=1), np.float32([1, -2, 0.5]))
    dynamic, _, zero = graph.DynamicQuantizeLinear("x", out=["dynamic", "scale", "zero"])
    return graph.model(scores, graph.MatMulInteger(dynamic, integers("mixer", 4, 2), zero))


def dead_filter() -> onnx.ModelProto:
    """Weight decay has left one filter so small that only its bias counts."""
    graph, step = Graph(tensor("x", [1, 2])), np.float32(1 / 1024)
    x = graph.DequantizeLinear(graph.QuantizeLinear("x", step), step)
    kernel = graph.DequantizeLinear(np.int8([[1, 2], [3, 4]]), np.float32([1, 1e-36]))
    return graph.model(graph.Gemm(x, kernel, np.float32([0.25, 0.125])))


def awkward() -> onnx.ModelProto:
    """It has more weights than Hana can list, half floats, a function of its own, and names that are bad C++."""
    graph, x = Graph(tensor("int", [4])), "int"
    for name in AWKWARD_NAMES:
        weights = [graph.Cast(graph.weight(f"{name}{'.' * copy}", 4, dtype=np.float16), to=1) for copy in range(4)]
        x = graph.Sum(x, *weights, out=f" {name}")
    model = graph.model(graph.Leak(x, domain="ours", slope=0.25, out="return"))
    inner = helper.make_node("LeakyRelu", ["a"], ["b"])
    inner.attribute.append(onnx.AttributeProto(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT))
    model.functions.append(helper.make_function("ours", "Leak", ["a"], ["b"], [inner], model.opset_import, ["slope"]))
    return model


def call(model: onnx.ModelProto, batch: int = 1, **given: Array) -> Call:
    """It is imported for a batch of 1, whatever it is called with."""
    translation = translate(model, "Model", {}, {})
    inputs, random = [each.with_batch(batch) for each in translation.inputs], np.random.default_rng(1)
    feeds: Mapping[str, Array] = {each.name: random.normal(size=each.shape).astype(each.dtype) for each in inputs}
    return Call(replace(translation, inputs=inputs), {**feeds, **given})


class Models(unittest.TestCase):
    def test_compiled_results(self) -> None:
        cases = [(images(), call(images(), batch=2)), (sequences(), call(sequences(), batch=2)),
                 (batch_first_sequences(), replace(call(batch_first_sequences(), batch=2), bound=3)),
                 (attention(), call(attention(), batch=2)),
                 (quantized(), call(quantized(), batch=2)), (dead_filter(), call(dead_filter())),
                 (awkward(), call(awkward())),
                 *((control(), call(control(), trips=np.array(3), flag=np.array(flag))) for flag in (True, False))]
        with tempfile.TemporaryDirectory() as folder:
            results = run_together([each for _, each in cases], Path(folder))
        for (model, each), outputs in zip(cases, results):
            self.assertIsInstance(outputs, list, outputs)
            for ours, expected in zip(outputs, folded(model, each.feeds), strict=True):
                np.testing.assert_allclose(ours, expected, rtol=1e-5, atol=1e-5)

    def test_images_are_transposed_only_at_the_edges(self) -> None:
        struct = translate(images(), "Model", {}, {}).struct
        self.assertEqual(struct.code.count("tf::transpose<"), 2)
        self.assertEqual(list(struct.weights), ["stem.kernel", "stem.bias", "slope", "depthwise.kernel",
                                                "depthwise.bias", "head.kernel", "head.bias"])

    def test_quantized_products_stay_integers(self) -> None:
        struct = translate(quantized(), "Model", {}, {}).struct
        self.assertEqual(struct.code.count("tf::onnx::quantized_"), 4)
        self.assertNotIn("dequantize(", struct.code)
        self.assertEqual(struct.weights["stem.kernel"].dtype, np.int8)

    def test_a_batch_is_fixed_if_the_graph_depends_on_it(self) -> None:
        def takes_any(operator: str, *arguments: object, **attributes: object) -> bool:
            graph = Graph(tensor("x", ["batch", 4]))
            model = graph.model(getattr(graph, operator)("x", *arguments, **attributes))
            return "tf::onnx::any" in translate(model, "Model", {}, {}).struct.code

        self.assertTrue(takes_any("Slice", [1], [3], [1]))
        self.assertFalse(takes_any("Slice", [0], [1000], [0]))
        self.assertFalse(takes_any("Squeeze"))
        self.assertFalse(takes_any("Reshape", [1, 4]))
        self.assertTrue(takes_any("Gather", 0))
        self.assertFalse(takes_any("Resize", "", "", [1, 8], mode="linear",
                                   coordinate_transformation_mode="asymmetric"))

    def test_a_large_image_takes_any_batch(self) -> None:
        graph = Graph(tensor("x", ["batch", 64, 256, 256]))
        self.assertIn("tf::onnx::any", translate(graph.model(graph.Relu("x")), "Model", {}, {}).struct.code)

    def test_inputs_must_have_one_batch_size(self) -> None:
        graph = Graph(tensor("a", ["m", 4]), tensor("b", ["n", 4]))
        code = translate(graph.model(graph.Expand("a", graph.Shape("b"))), "Model", {}, {}).struct.code
        self.assertIn("static_assert(tf::onnx::extent_of<decltype(b), 0> == batch", code)

    def test_a_note_says_where_upto_cannot_work(self) -> None:
        self.assertIn("no tf::upto", " ".join(translate(sequences(), "Model", {}, {}).notes))
        for model in batch_first_sequences(), attention():
            self.assertEqual(translate(model, "Model", {}, {}).notes, [])


if __name__ == "__main__":
    unittest.main()
