"""Weights as a C++ header, for `tf::bind_weights`. Run as a program, it converts a safetensors file."""

import argparse
import json
import math
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import cpp, files
from .dtypes import FLOAT, Array, cpp_name
from .errors import Refusal, quoted, require

# How each dtype of safetensors is stored. The two narrow floats are widened.
STORED_AS = {"F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8", "I8": "i1", "U8": "u1", "BOOL": "?", "F16": "<f2",
             "BF16": "<u2"}


def weights_header(weights: Mapping[str, Array], name: str, source: str, namespace: str) -> str:
    """Declares the struct `name`. Its `all` lists the weights. An array that has several keys is written once."""
    distinct = {id(data): data for data in weights.values()}
    members = {identity: f"tensor_{index}" for index, identity in enumerate(distinct)}
    arrays = []
    for identity, data in distinct.items():
        numbers = cpp.listed(cpp.number(each) for each in data.ravel())
        arrays += [f"  static constexpr {cpp_name(data.dtype)} {members[identity]}[{max(data.size, 1)}] = {{",
                   *textwrap.wrap(numbers + "};", 120, initial_indent=" " * 6, subsequent_indent=" " * 6,
                                  break_on_hyphens=False)]
    views = [f"      typeflow::weight_view<{cpp.listed(data.shape)}>({cpp.string(key)}, {members[id(data)]}),"
             for key, data in weights.items()]
    code = "\n".join(["// clang-format off", f"struct {name} {{", *arrays, "",
                      f"  static constexpr std::array<typeflow::WeightView, {len(views)}> all{{", *views, "  };", "};",
                      "// clang-format on\n"])
    return (f"// The weights of {cpp.string(source)}, written by typeflow-onnx for tf::bind_weights.\n#pragma once\n\n"
            "#include <array>\n#include <cstdint>\n#include <limits>\n#include <typeflow/firmware.hpp>\n\n"
            + cpp.in_namespace(code, namespace))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        require(count == 1, f"its header has {quoted(key)} twice")
    return dict(pairs)


def _tensor(key: str, entry: Mapping[str, Any], elements: bytes) -> Array:
    require(entry["dtype"] in STORED_AS, f"{quoted(key)} has the dtype {quoted(str(entry['dtype']))}, "
                                         "which typeflow lacks")
    data = np.frombuffer(elements, STORED_AS[entry["dtype"]])
    require(min(entry["shape"], default=0) >= 0 and data.size == math.prod(entry["shape"]),
            f"the numbers of {quoted(key)} do not fill its shape")
    if entry["dtype"] == "BF16":
        data = (data.astype(np.uint32) << 16).view(FLOAT)
    return data.astype(FLOAT if entry["dtype"] == "F16" else data.dtype).reshape(entry["shape"])


def read_safetensors(content: bytes) -> dict[str, Array]:
    """As in `Saver::restore`, the tensors must cover the rest of the file exactly. If not, their bytes have shifted."""
    start = 8 + int.from_bytes(content[:8], "little")
    tensors, covered = {}, 0
    try:
        entries = json.loads(content[8:start], object_pairs_hook=_without_repeats)
        metadata = entries.pop("__metadata__", None) or {}
        require(metadata.pop("typeflow_format", "1") == "1", "its checkpoint format needs a later release of typeflow")
        for (first, last), key in sorted((entry["data_offsets"], key) for key, entry in entries.items()):
            require(covered == first <= last, f"{quoted(key)} overlaps another tensor, or starts after a gap")
            tensors[key], covered = _tensor(key, entries[key], content[start + first:start + last]), last
        require(start + covered == len(content),
                f"it has {len(content):,} bytes, but its header tells of {start + covered:,}; was it copied as text?")
        # PyTorch's `save_model` stores tied weights once, and writes `"alias": "name"` as metadata.
        return {alias: tensors[key] for alias, key in metadata.items() if key in tensors} | tensors
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise Refusal(f"it is no whole safetensors file ({error})") from error


def main() -> None:
    parser = argparse.ArgumentParser(prog="embed-weights", description="Writes a checkpoint as NAME.hpp, whose "
                                     "NAME::all goes to tf::bind_weights.")
    parser.add_argument("checkpoint", type=Path, help="the .safetensors file")
    parser.add_argument("--name", type=cpp.identifier_option, required=True, help="the struct's name")
    parser.add_argument("--namespace", type=cpp.namespace_option, default="", help="where to declare it")
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="the folder to write into")
    options = parser.parse_args()
    if re.fullmatch(r"all|tensor_\d+", options.name):
        parser.error(f"{options.name} is the name of a member")
    try:
        weights = read_safetensors(options.checkpoint.read_bytes())
        text = weights_header(weights, options.name, options.checkpoint.name, options.namespace)
        files.write_together(options.out, {f"{options.name}.hpp": text.encode()})
    except (Refusal, OSError) as error:
        sys.exit(f"Cannot embed {options.checkpoint}:\n  {error}")
    size = sum({id(data): data.nbytes for data in weights.values()}.values())
    print(f"Wrote {options.out / options.name}.hpp, with {size:,} bytes of weights.")


if __name__ == "__main__":
    main()
