"""The command line."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from . import cpp, files, verify
from .dtypes import Array, Shape
from .errors import Refusal
from .loading import choose_outputs, load
from .model_struct import header
from .translation import translate
from .weights_header import weights_header

MOST_REASONS_ALIKE = 5


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} should be an input's name, then =, then the rest")
    return name, value


def _shape(text: str) -> tuple[str, Shape]:
    name, value = _assignment(text)
    extents = re.split(r"\s*[,x]\s*", value.strip(" []()").rstrip(",")) if value.strip(" []()") else []
    if not all(extent.isdecimal() for extent in extents):
        raise argparse.ArgumentTypeError(f"{text!r} should be like input=1,3,224,224")
    return name, tuple(map(int, extents))


def _numbers(text: str) -> tuple[str, Array]:
    name, value = _assignment(text)
    try:
        if value.lower().endswith(".npy"):
            return name, np.asarray(np.load(value))
        words = [{"true": "1", "false": "0"}.get(word.strip().lower(), word) for word in value.strip("[]").split(",")]
        return name, np.array([int(word) if word.strip(" +-").isdecimal() else float(word) for word in words]).squeeze()
    except (OSError, ValueError, EOFError) as error:
        raise argparse.ArgumentTypeError(f"{text!r} should give numbers, or a .npy file: {error}") from error


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="typeflow-onnx", description="Writes an ONNX model as a typeflow model "
                                     "struct, NAME.hpp, with its weights in NAME.safetensors.")
    add = parser.add_argument
    add("model", type=Path, help="the .onnx file")
    add("--out", type=Path, default=Path(), metavar="DIR", help="the folder to write into (default: this one)")
    add("--name", type=cpp.identifier_option, help="the struct's name (default: the file's, in CamelCase)")
    add("--namespace", type=cpp.namespace_option, default="",
        help="where to declare it (default: the global namespace)")
    add("--shape", type=_shape, action="append", default=[], metavar="INPUT=1,576", help="sets an input's shape")
    add("--value", type=_numbers, action="append", default=[], metavar="INPUT=16000",
        help="makes an input a constant: numbers, or a .npy file")
    add("--output", action="append", default=[], metavar="VALUE",
        help="gives this value of the graph, in place of the model's own outputs")
    add("--weights-header", action="store_true",
        help="for firmware: also writes the weights as NAMEWeights.hpp, and leaves <typeflow/io.hpp> out of NAME.hpp")
    add("--verify", action="store_true", help="compiles the struct, and compares it with ONNX Runtime")
    add("--input", type=_numbers, action="append", default=[], metavar="INPUT=FILE.npy",
        help="what --verify feeds that input, in place of random numbers")
    add("--depfile", action="store_true", help="also writes NAME.d, a Make rule that lists the model's files")
    return parser


def _name_after(path: Path) -> str:
    name = "".join(word.capitalize() for word in cpp.words(path.stem))
    return name if cpp.is_identifier(name) and not name.isupper() else f"Model{name}"


def _shortened(reasons: Sequence[str]) -> list[str]:
    """Every operator and cause stays, but where many nodes share them, only the first few are named."""
    alike: dict[str, list[str]] = {}
    for reason in reasons:
        cause = re.sub(r'"(\\.|[^"\\])*"', "", reason) if ", the node" in reason else reason
        alike.setdefault(cause, []).append(reason)
    return [line for group in alike.values() for line in group[:MOST_REASONS_ALIKE]
            + [f"  and so for {len(group) - MOST_REASONS_ALIKE} more such nodes"] * (len(group) > MOST_REASONS_ALIKE)]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argument_parser()
    options = parser.parse_args(arguments)
    if options.input and not options.verify:
        parser.error("--input is for --verify; to make an input a constant, use --value")
    name, doing = options.name or _name_after(options.model), "import"
    try:
        if options.verify:
            verify.check_tools()
        model, sources = load(options.model)
        if options.output:
            choose_outputs(model, options.output)
        translation = translate(model, name, dict(options.shape), dict(options.value))
        feeds = verify.feeds_for(translation, dict(options.input)) if options.verify else {}
        struct = translation.struct
        code = header(struct, options.model.name, options.namespace, options.weights_header)
        contents = {f"{name}.safetensors": files.safetensors(struct.weights), f"{name}.hpp": code.encode()}
        if options.weights_header:
            contents[f"{name}Weights.hpp"] = weights_header(struct.weights, f"{name}Weights", options.model.name,
                                                            options.namespace).encode()
        if options.depfile:
            contents[f"{name}.d"] = files.make_rule(options.out / f"{name}.hpp", sources)
        files.write_together(options.out, contents)
        print(f"Wrote {options.out / name}.hpp, with {struct.steps} steps, and {options.out / name}.safetensors.",
              *struct.signature(), *translation.notes, sep="\n  ", flush=True)
        doing = "verify"
        if options.verify and not verify.Verification(model, translation, options.out, options.namespace, feeds).run():
            sys.exit(1)
    except Refusal as refusal:
        sys.exit("\n  ".join([f"Cannot {doing} {options.model}:", *_shortened(refusal.reasons)]))
    except OSError as error:
        sys.exit(f"Cannot {doing} {options.model}:\n  {error}")
    except MemoryError:
        sys.exit(f"Cannot {doing} {options.model}:\n  there is not enough memory for its constants")
