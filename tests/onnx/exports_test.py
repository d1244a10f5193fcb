"""What exporters write, and ONNX's node tests lack. No C++ is compiled."""

import unittest

import numpy as np
import onnx
from building import BOOL, INT64, Graph, tensor
from programs import folded
from typeflow_onnx.errors import Refusal
from typeflow_onnx.operators.indexing import _last_updates
from typeflow_onnx.program import Program
from typeflow_onnx.tensors.value import constant
from typeflow_onnx.translation import translate


def floats(*numbers: object) -> np.ndarray:
    return np.array(numbers, np.float32)


def keras_loop(steps: int) -> onnx.ModelProto:
    """As tf2onnx writes `while time < steps`, with the limit and the weights among the states."""
    graph = Graph(tensor("x", [steps, 1, 2]))
    body = Graph(*map(tensor, ["i", "goes_on", "time", "limit", "w", "h"]), prefix="body")
    h, time = body.Add(body.MatMul(body.Gather("x", "time"), "w"), "h"), body.Add("time", 1)
    outputs = [body.Less(time, "limit"), time, body.Identity("limit"), body.Identity("w"), h, body.Identity(h)]
    *_, last, every = graph.Loop(2**63 - 1, True, 0, steps, floats([1, 0], [0, 2]), floats([0, 0]),
                                 body=body.giving(*outputs), out=["t", "n", "kernel", "last", "every"])
    return graph.model(last, every)


class Exports(unittest.TestCase):
    def assert_gives(self, model: onnx.ModelProto, x: np.ndarray, *expected: object) -> None:
        for ours, theirs in zip(folded(model, {"x": x}), expected, strict=True):
            np.testing.assert_allclose(ours, np.array(theirs), atol=1e-6)

    def test_a_resize_that_changes_no_extent(self) -> None:
        graph = Graph(tensor("x"))
        self.assert_gives(graph.model(graph.Resize("x", "", floats(1.2), mode="linear")), floats(0, 3, 9), [0, 3, 9])

    def test_align_corners_with_a_fractional_size(self) -> None:
        graph = Graph(tensor("x", [5]))
        y = graph.Resize("x", "", floats(0.7), mode="linear", coordinate_transformation_mode="align_corners")
        model = graph.model(y)
        self.assertRaisesRegex(Refusal, "fractional sizes", translate, model, "Model", {}, {})
        model.producer_name = "pytorch"
        self.assert_gives(model, floats(0, 1, 2, 3, 4), [0, 2, 4])

    def test_the_last_of_repeated_updates_wins(self) -> None:
        with Program().building():
            numbers = _last_updates(constant([[0, 1], [1, 0], [0, 1], [0, 0], [1, 0], [0, 1]]), (2, 2))
        self.assertEqual(numbers.array.tolist(), [[4, 6], [5, 0]])

    def test_masks_that_are_known(self) -> None:
        graph, mask = Graph(tensor("x", [3])), [True, False, True]
        model = graph.model(graph.Gather("x", graph.NonZero(mask)), graph.Compress("x", mask))
        self.assertIn("tf::strided_slice", translate(model, "Model", {}, {}).struct.code)
        self.assert_gives(model, floats(5, 6, 7), [[5, 7]], [5, 7])
        graph = Graph(tensor("mask", [3], BOOL))
        self.assertRaisesRegex(Refusal, "only a run", translate, graph.model(graph.NonZero("mask")), "Model", {}, {})

    def test_erasing_from_a_sequence(self) -> None:
        graph = Graph(tensor("x", [3], INT64))
        rest = graph.SequenceErase(graph.SplitToSequence("x"), 1)
        self.assert_gives(graph.model(graph.ConcatFromSequence(rest, axis=0)), np.array([5, 6, 7]), [5, 7])

    def test_a_loop_that_counts_is_not_unrolled(self) -> None:
        self.assert_gives(keras_loop(3), np.ones((3, 1, 2), np.float32), [[3, 6]], [[[1, 2]], [[2, 4]], [[3, 6]]])
        for steps in 3, 1200:
            code = translate(keras_loop(steps), "Model", {}, {}).struct.code
            self.assertIn("tf::scan", code)
            self.assertEqual(code.count("tf::layers::Dense<2, 2>"), 1)

    def test_a_list_that_a_scripted_loop_appends_to(self) -> None:
        graph, body = Graph(tensor("x", [2])), Graph(tensor("i"), tensor("goes_on"), tensor("list"), prefix="body")
        longer = body.SequenceInsert("list", body.Mul("x", body.Cast("i", to=1)))
        items = graph.Loop(3, True, graph.SequenceEmpty(), body=body.giving("goes_on", body.Identity(longer)))
        model = graph.model(graph.ConcatFromSequence(items, axis=0))
        self.assertIn("tf::concat", translate(model, "Model", {}, {}).struct.code)
        self.assert_gives(model, floats(1, 2), [0, 0, 1, 2, 2, 4])

    def test_an_old_batch_normalization_in_training(self) -> None:
        graph = Graph(tensor("x"))
        y, *_ = graph.BatchNormalization("x", *map(floats, [1, 0, 5, 9]), epsilon=0.0, out=list("yabcd"))
        self.assert_gives(graph.model(y, opset=9), floats([1], [3]), [[-1], [1]])

    def test_where_a_padded_pool_finds_a_byte_of_zero(self) -> None:
        graph = Graph(tensor("x"))
        _, places = graph.MaxPool("x", kernel_shape=[2], pads=[1, 0], out=["y", "places"])
        self.assert_gives(graph.model(places), np.zeros((1, 2, 2), np.uint8), [[[0, 0], [2, 2]]])

    def test_an_output_shape_that_no_convolution_has(self) -> None:
        graph = Graph(tensor("x", [1, 1, 4]))
        model = graph.model(graph.ConvTranspose("x", graph.weight("w", 1, 1, 2), strides=[2], output_shape=[10]))
        self.assertRaisesRegex(Refusal, "output_shape is larger", translate, model, "Model", {}, {})

    def test_a_slice_of_known_length_at_any_position(self) -> None:
        def code(end: str) -> str:
            graph = Graph(tensor("x", [4, 9]), tensor("position", [], INT64), tensor("other", [], INT64))
            bounds = graph.Unsqueeze("position", [0]), graph.Unsqueeze(graph.Add(end, 3), [0])
            return translate(graph.model(graph.Slice("x", *bounds, [-1])), "Model", {}, {}).struct.code

        self.assertIn("tf::gather<1>(x, v0 + tf::constant<std::int64_t>({0, 1, 2}))", code("position"))
        self.assertRaisesRegex(Refusal, "must be known", code, "other")

    def test_scikit_learns_linear_models(self) -> None:
        graph, ml = Graph(tensor("x")), {"domain": "ai.onnx.ml"}
        x = graph.Scaler("x", offset=[1.0, 2.0], scale=[0.5], **ml)
        weights = {"coefficients": [1.0, 2.0, -1.0, 0.0], "intercepts": [-5.0, 1.0], "domain": "ai.onnx.ml"}
        label, scores = graph.LinearClassifier(x, classlabels_ints=[7, 9], post_transform="LOGISTIC", **weights,
                                               out=["label", "scores"])
        model = graph.model(graph.LinearRegressor(x, targets=2, **weights), label,
                            graph.Normalizer(scores, norm="L1", **ml))
        self.assert_gives(model, floats([3, 8], [1, 2]), [[2, 0], [-5, 1]], [7, 9],
                          [[0.6378903, 0.3621097], [0.009072, 0.990928]])


if __name__ == "__main__":
    unittest.main()
