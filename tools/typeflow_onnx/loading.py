"""Reads a model's file, with the weights that it keeps in other files."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from .errors import Refusal, quoted, require

MOST_BYTES = 2**31 - 1
MOST_NODES = 100_000

OTHER_FORMATS = [
    (0, b"version https://git-lfs", "a Git LFS pointer, and not the model itself; run `git lfs pull`"),
    (0, b"PK\x03\x04", "a zip archive, such as a PyTorch or Keras file; export the model to ONNX first"),
    (0, b"\x89HDF", "an HDF5 file, such as Keras writes; export the model to ONNX first"),
    (0, b"\x1f\x8b", "compressed with gzip; unpack it first"),
    (0, b"\x93NUMPY", "a NumPy array, not an ONNX model"),
    (0, b"GGUF", "a GGUF file, not an ONNX model"),
    (0, b"\x80", "a Python pickle; export the model to ONNX first"),
    (0, b"<", "a web page or other markup, not an ONNX model; download the raw file"),
    (4, b"TFL3", "a TensorFlow Lite model; convert it with tf2onnx first"),
    (4, b"ORTM", "in ONNX Runtime's own format; import the .onnx file that it was made from"),
    (8, b'{"', "a safetensors file, which has weights but no graph"),
]


def load(path: Path) -> tuple[onnx.ModelProto, list[Path]]:
    """The model, and every file that it was read from."""
    require(path.is_file(), "it is a folder or a device" if path.exists() else "there is no such file")
    size = path.stat().st_size
    require(size > 0, "the file is empty")
    require(size <= MOST_BYTES, f"it has {size:,} bytes, and the limit is 2 GiB")
    with path.open("rb") as file:
        head = file.read(64)
        for offset, signature, what in OTHER_FORMATS:
            require(head.startswith(b"\x08") or not head.startswith(signature, offset), f"it is {what}")
        try:
            model = onnx.ModelProto.FromString(head + file.read())
        except (DecodeError, RuntimeError) as error:
            raise Refusal("it is not an ONNX model, or is cut short or damaged") from error
    require(model.graph.output and model.opset_import, "it is not an ONNX model, or is cut short: it has no "
            + ("opset" if model.graph.output else "graph with outputs"))

    nodes = list(_nodes([*model.graph.node, *(node for function in model.functions for node in function.node)]))
    require(len(nodes) <= MOST_NODES, f"it has {len(nodes):,} nodes, and the limit is {MOST_NODES:,}")
    graphs = [model.graph, *(each.g for node in nodes for each in node.attribute if each.HasField("g"))]
    tensors = [*(tensor for graph in graphs for tensor in graph.initializer),
               *(each.t for node in nodes for each in node.attribute if each.HasField("t"))]
    names = [*(name for node in nodes for name in (node.name, node.op_type, node.domain, *node.input, *node.output)),
             *(each.name for graph in graphs for each in (*graph.input, *graph.output, *graph.initializer))]
    require(all(isinstance(name, str) for name in names), "it is damaged: a name in it is not UTF-8")
    external = [tensor for tensor in tensors if tensor.data_location == onnx.TensorProto.EXTERNAL]
    return model, [path, *_read_external(external, path.parent, MOST_BYTES - size)]


def choose_outputs(model: onnx.ModelProto, names: Sequence[str]) -> None:
    """Makes these values the model's outputs. What only the others needed is then never translated."""
    known = {name for node in model.graph.node for name in node.output if name}
    if reasons := [f"no node gives {quoted(name)}, which --output names" for name in names if name not in known]:
        raise Refusal(*reasons)
    declared = {info.name: info for info in model.graph.output}
    chosen = [declared.get(name, onnx.ValueInfoProto(name=name)) for name in names]
    del model.graph.output[:]
    model.graph.output.extend(chosen)


def _nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _nodes(attribute.g.node)


def _place(tensor: onnx.TensorProto, folder: Path) -> tuple[Path, int, int]:
    """The file, offset and length of a tensor's bytes."""
    entries = {each.key: str(each.value) for each in tensor.external_data}
    location = entries.get("location", "")
    subject = f"the tensor {quoted(tensor.name)} is kept in {quoted(location)}"
    require("\0" not in location and (folder / location).resolve().is_relative_to(folder.resolve()),
            f"{subject}, which is outside the model's folder")
    path = folder / location
    require(path.is_file(), f"{subject}, and there is no such file beside the model")
    require(all(entries.get(key, "0").isdecimal() for key in ("offset", "length")), f"{subject}, at no valid offset")
    size, offset = path.stat().st_size, int(entries.get("offset", 0))
    length = int(entries.get("length", size - offset))
    require(0 <= length <= size - offset, f"{subject}, which is cut short or a Git LFS pointer: it has {size:,} bytes")
    return path, offset, length


def _read_external(tensors: list[onnx.TensorProto], folder: Path, room: int) -> list[Path]:
    places = [_place(tensor, folder) for tensor in tensors]
    require(sum(length for _, _, length in places) <= room, "with its external data, it is past the limit of 2 GiB")
    for tensor, (path, offset, length) in zip(tensors, places):
        with path.open("rb") as file:
            file.seek(offset)
            tensor.raw_data = file.read(length)
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
    return sorted({path for path, _, _ in places})
