"""The command, its refusals and the CMake function. No C++ is compiled."""

import contextlib
import io
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from building import INT64, Graph, tensor
from typeflow_onnx import harness
from typeflow_onnx.command import main
from typeflow_onnx.errors import Refusal
from typeflow_onnx.weights_header import read_safetensors, weights_header

ROOT = Path(__file__).resolve().parents[2]


def with_external_weight(location: str) -> onnx.ModelProto:
    graph = Graph(tensor("x", [4]))
    model = graph.model(graph.Add("x", graph.weight("w", 4)))
    weight = model.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=location)
    return model


class Command(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.file, self.out = self.folder / "a model" / "net.onnx", self.folder / "out"
        self.file.parent.mkdir()

    def run_on(self, model: onnx.ModelProto | bytes, *options: str) -> str:
        """Gives the header."""
        self.file.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        with contextlib.redirect_stdout(io.StringIO()):
            main([str(self.file), "--out", str(self.out), *options])
        return (self.out / "Net.hpp").read_text()

    def assert_refused(self, model: onnx.ModelProto | bytes, *phrases: str, options: str = "") -> None:
        with self.assertRaises(SystemExit) as exit:
            self.run_on(model, *options.split())
        for phrase in phrases:
            self.assertIn(phrase, str(exit.exception))
        self.assertFalse(self.out.exists())

    def test_the_examples_files_are_what_it_writes(self) -> None:
        data = ROOT / "examples/data"
        with contextlib.redirect_stdout(io.StringIO()):
            main([str(data / "waves.onnx"), "--out", str(self.out)])
        for name in "Waves.hpp", "Waves.safetensors":
            self.assertEqual((self.out / name).read_bytes(), (data / name).read_bytes())

    def test_weights_as_a_header(self) -> None:
        struct = self.run_on((ROOT / "examples/data/waves.onnx").read_bytes(), "--weights-header", "--namespace=a::b")
        self.assertNotIn("typeflow/io.hpp", struct)
        header = (self.out / "NetWeights.hpp").read_text()
        self.assertIn("namespace a::b {", header)
        stored = read_safetensors((self.out / "Net.safetensors").read_bytes())
        views = re.findall(r'weight_view<(.*)>\("(.*)", (\w+)\)', header)
        self.assertEqual({key for _, key, _ in views}, set(stored))
        for shape, key, array in views:
            numbers = header.split(f" {array}[")[1].split("{")[1].split("}")[0].replace("f", "").split(",")
            written = np.array(numbers, np.float32).reshape([int(extent) for extent in shape.split(",")])
            np.testing.assert_array_equal(written, stored[key])

    def test_a_checkpoint_to_embed_must_be_whole(self) -> None:
        whole = (ROOT / "examples/data/lstm.safetensors").read_bytes()
        for content in b"", whole[:100], whole[:-4], whole.replace(b"F32", b"C64"), whole[:-99] + b"\r" + whole[-99:]:
            self.assertRaises(Refusal, read_safetensors, content)
        entry = '{"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}'
        for second, cause in [(f'"a": {entry}', "twice"), (f'"b": {entry}', "overlaps"),
                              ('"__metadata__": {"typeflow_format": "2"}', "later release")]:
            header = f'{{"a": {entry}, {second}}}'.encode()
            self.assertRaisesRegex(Refusal, cause, read_safetensors, len(header).to_bytes(8, "little") + header + b"1")

    def test_tied_weights_are_embedded_once_under_each_name(self) -> None:
        tied = read_safetensors((ROOT / "tests/docs/data/pytorch_tied.safetensors").read_bytes())
        views = re.findall(r'"(.*)", (tensor_\d+)', weights_header(tied, "Weights", "", ""))
        self.assertEqual(dict(views), {"embed.weight": "tensor_0", "head.weight": "tensor_0"})

    def test_other_libraries_macros_leave_the_headers_alone(self) -> None:
        graph = Graph(tensor("interface", [1, 4]), tensor("small", [2], INT64))
        y = graph.Round(graph.Abs(graph.MatMul("interface", graph.weight("max.weight", 4, 4))))
        model = graph.model(y, graph.Max("small", np.array([-2**63, 1])))
        code = self.run_on(model, "--weights-header") + (self.out / "NetWeights.hpp").read_text()
        macros = [f"-D{name}=@" for name in "abs(x) round(x) min() max(x) interface small".split()]
        expanded = subprocess.check_output([*harness.compiler(), *macros, "-E", "-xc++", "-"], text=True,
                                           input=re.sub("#include.*|#pragma once", "", code) + "abs(1) round(1)")
        self.assertEqual(re.findall(".*@.*", expanded), ["@ @"])

    def test_files_that_are_no_model(self) -> None:
        whole = (ROOT / "examples/data/waves.onnx").read_bytes()
        self.assert_refused(b"", "empty")
        self.assert_refused(b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull")
        self.assert_refused(b"PK\x03\x04 and so on", "zip archive")
        self.assert_refused(b"some text", "not an ONNX model")
        for size in range(1, len(whole), 37):
            self.assert_refused(whole[:size], "cut short")

    def test_one_message_has_every_unsupported_node(self) -> None:
        graph = Graph(tensor("x", [4]))
        x = graph.NonZero(graph.Unique("x", name="first"), name="second")
        self.assert_refused(graph.model(x, graph.Relu("x", slope=2, name="third")), 'Unique, the node "first"',
                            'NonZero, the node "second"', 'Relu, the node "third": its attribute "slope"')

    def test_what_is_unknown_names_its_option(self) -> None:
        graph = Graph(tensor("x", ["batch", "length"]), tensor("shape", [2], INT64))
        model = graph.model(graph.Reshape("x", "shape"))
        self.assert_refused(model, "--shape x=1,length")
        self.assert_refused(model, "--value shape=", options="--shape x=1,6")
        self.assert_refused(model, 'no input "y"', "declares [batch,length]", options="--shape y=1 --shape x=6")
        self.assert_refused(model, "does not fit", options="--shape x=1,6 --value shape=1.5,4")
        self.assert_refused(model, "[1, 6] cannot become [4, 2]", options="--shape x=1,6 --value shape=4,2")
        header = self.run_on(model, "--shape", "x=1,6", "--value", "shape=3,2", "--namespace", "a::b")
        self.assertIn("tf::reshape<3, 2>(x)", header)
        self.assertIn("namespace a::b {", header)

    def test_an_attribute_of_the_wrong_type(self) -> None:
        graph = Graph(tensor("x", [1, 1, 4]))
        self.assert_refused(graph.model(graph.MaxPool("x", kernel_shape=[2.5])), "kernel_shape is of the wrong type")

    def test_post_processing_can_be_left_out(self) -> None:
        graph = Graph(tensor("x", [1, 4, 4]))
        model = graph.model(graph.NonMaxSuppression(graph.Abs("x", out="boxes"), graph.Sigmoid("x", out="scores")))
        self.assert_refused(model, "pass --output boxes --output scores")
        self.assert_refused(model, 'no node gives "box"', options="--output box")
        self.assertIn("return std::tuple{scores, boxes};", self.run_on(model, "--output=scores", "--output=boxes"))

    def test_limits(self) -> None:
        graph = Graph(tensor("x", [1]))
        self.assert_refused(graph.model(graph.Add("x", graph.ConstantOfShape([2**20, 2**20]))), "past the limit")
        graph, x = Graph(tensor("x", [1])), "x"
        for _ in range(5001):
            x = graph.Sin(x)
        self.assert_refused(graph.model(x), "the limit is 5,000")

    def test_external_data_comes_only_from_the_models_folder(self) -> None:
        numbers = np.arange(4, dtype=np.float32).tobytes()
        (self.folder / "outside").write_bytes(numbers)
        (self.file.parent / "link").symlink_to(self.folder / "outside")
        for location in "../outside", str(self.folder / "outside"), "link":
            self.assert_refused(with_external_weight(location), "outside the model's folder")
        self.assert_refused(with_external_weight("inside"), "no such file")
        (self.file.parent / "inside").write_bytes(numbers)
        self.run_on(with_external_weight("inside"))
        self.assertTrue((self.out / "Net.safetensors").read_bytes().endswith(numbers))

    def test_cmake_imports_again_when_the_weights_change(self) -> None:
        self.file.write_bytes(with_external_weight("weights").SerializeToString())
        (self.folder / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(user NONE)
            set(typeflow_onnx_folder "{ROOT}/tools")
            include("{ROOT}/tools/cmake/onnx.cmake")
            add_library(app INTERFACE CMakeLists.txt)
            typeflow_import_onnx(app "a model/net.onnx" NAME Net SHAPE x=4 OUTPUT v0)""")
        subprocess.run(["cmake", "-S", self.folder, "-B", self.out, f"-DTYPEFLOW_ONNX_PYTHON={sys.executable}"],
                       check=True, stdout=subprocess.DEVNULL)
        for first in 0, 1:
            numbers = np.arange(first, first + 4, dtype=np.float32).tobytes()
            (self.file.parent / "weights").write_bytes(numbers)
            subprocess.run(["cmake", "--build", self.out], check=True, stdout=subprocess.DEVNULL)
            self.assertTrue((self.out / "Net.safetensors").read_bytes().endswith(numbers))


if __name__ == "__main__":
    unittest.main()
