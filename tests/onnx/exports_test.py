"""What exporters write, and ONNX's node tests lack. The numbers are ONNX Runtime's, and no C++ is compiled."""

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

    def test_scikit_learns_linear_models(self) -> None:
        graph, ml = Graph(tensor("x")), {"domain": "ai.onnx.ml"}
        x = graph.Scaler("x", offset=[1.0, 2.0], scale=[0.5], **ml)
        weights = {"coefficients": [1.0, 2.0, -1.0, 0.0], "intercepts": [-5.0, 1.0], **ml}
        label, scores = graph.LinearClassifier(x, classlabels_ints=[7, 9], post_transform="LOGISTIC", **weights,
                                               out=["label", "scores"])
        model = graph.model(graph.LinearRegressor(x, targets=2, **weights), label,
                            graph.Normalizer(scores, norm="L1", **ml))
        self.assert_gives(model, floats([3, 8], [1, 2]), [[2, 0], [-5, 1]], [7, 9],
                          [[0.6378903, 0.3621097], [0.009072, 0.990928]])


if __name__ == "__main__":
    unittest.main()
