"""Spells the values of the recorded cases in C++."""

import json
from typing import Any

Json = dict[str, Any]

DTYPES = {
    "float32": "float",
    "float64": "double",
    "int8": "std::int8_t",
    "uint8": "std::uint8_t",
    "int32": "std::int32_t",
    "int64": "std::int64_t",
    "bool": "bool",
}
NON_FINITE = {"nan": "not_a_number<{}>", "inf": "infinity<{}>", "-inf": "-infinity<{}>"}


class Unmapped(Exception):
    """A case has no C++ spelling."""


def literal(value: str | bool | int | float) -> str:
    """JSON's spelling of a string, a bool or a finite number is also C++'s."""
    return json.dumps(value, ensure_ascii=False)


def element(value: str | bool | int | float, dtype: str) -> str:
    if isinstance(value, str):
        return NON_FINITE[value].format(DTYPES[dtype])
    if dtype == "float32":
        return f"{float(value)}f"
    if dtype == "int64" and value == -2**63:
        return "INT64_MIN"  # Its magnitude is too large for a literal.
    return literal(value)


def array(tensor: Json) -> str:
    dtype = tensor.get("dtype")
    if dtype not in DTYPES:
        raise Unmapped(f"{tensor} is not a tensor of one of our dtypes")
    parameters = ", ".join([DTYPES[dtype], *map(str, tensor["shape"])])
    values = ", ".join(element(value, dtype) for value in tensor["values"])
    return f"array<{parameters}>({{{values}}})"


def options(values: dict[str, str], order: list[str]) -> list[str]:
    """Returns the argument that sets `values` in an options struct, or no argument if there are none."""
    if unknown := values.keys() - set(order):
        raise Unmapped(f"unknown options {sorted(unknown)}")
    fields = ", ".join(f".{name} = {values[name]}" for name in order if name in values)
    return [f"{{{fields}}}"] if fields else []
