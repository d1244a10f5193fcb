"""Translates a case of print_cases.json into a call to support/print_case.hpp."""

import cpp_text
from cpp_text import Json

# The cases that are not run, by reason.
LEFT_OUT = {
    "text is an item to print, not a tensor": """
        Print_12 Print_13 Print_14 Print_15 Print_16 Print_26
        print_12 print_13 print_14 print_15 print_16 print_26 print_45""",
    "Python's lists and tuples are not items": "print_50 print_51 print_52",
}


def is_left_out(case: Json) -> bool:
    return any(case["id"] in ids.split() for ids in LEFT_OUT.values())


def item(value: Json) -> str:
    return cpp_text.literal(value["text"]) if "text" in value else f"tf::constant({cpp_text.array(value)})"


def node(op: str, items: list[str], options: dict[str, str]) -> str:
    if op == "Print":
        data = f"std::tuple{{{', '.join(items)}}}"
        arguments = ["tf::constant(0)", data, *cpp_text.options(options, ["message", "first_n", "summarize"])]
    else:
        arguments = [*cpp_text.options(options, ["output_stream", "summarize", "sep", "end"]), *items]
    return f"tf::{op}({', '.join(arguments)})"


def statements(case: Json) -> list[str]:
    stream = case["options"].get("output_stream", "stderr")
    options = {name: cpp_text.literal(value) for name, value in case["options"].items()}
    setup, destination = [], cpp_text.literal(stream)
    if stream == "file":
        setup, destination = ["const support::TemporaryFile file;"], "file"
        options["output_stream"] = '"file://" + file.path()'
    return [
        *setup,
        f"const auto op = {node(case['op'], [item(value) for value in case['inputs']], options)};",
        f"check_printed(output_of(op, {case['runs']}), {destination}, {cpp_text.literal(case['expected'])});",
    ]
