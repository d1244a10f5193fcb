"""Numbers, text and names as C++ spells them. Whatever comes from the file reaches the header through here."""

import argparse
import re
from collections.abc import Iterable

import numpy as np

from .dtypes import BOOL, FLOAT, INT32, Array, cpp_name, is_float

KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield compl
    concept const const_cast consteval constexpr constinit continue contract_assert decltype default delete do double
    dynamic_cast else enum explicit export extern false float for friend goto if import inline int long module mutable
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
    requires return short signed sizeof static static_assert static_cast struct switch template this thread_local throw
    true try typedef typeid typename typeof union unsigned using virtual void volatile while xor xor_eq""".split()

# Macros and globals of the C library, the compilers, Windows, Qt, Arduino, Apple and Unreal Engine. Our identifiers are
# in lower case, so no others can clash.
TAKEN_BY_OTHERS = """
    abs alloca assert assert_perror be16toh be32toh be64toh bit cdecl check complex constrain daylight degrees emit
    environ errno far foreach forever htobe16 htobe32 htobe64 htole16 htole32 htole64 htonl htons hyper i386 interface
    issubnormal le16toh le32toh le64toh linux major makedev math_errhandling max min minor near nil ntohl ntohs offsetof
    optarg opterr optind optopt pascal pthread_cleanup_pop pthread_cleanup_pop_restore_np pthread_cleanup_push
    pthread_cleanup_push_defer_np radians require round sched_priority setjmp signals signgam slots small sq st_atime
    st_ctime st_mtime stderr stdin stdout strdupa strndupa timeradd timerclear timercmp timerisset timersub timezone
    tzname uint ulong unix ushort va_arg va_copy va_end va_list va_start verify word""".split()

RESERVED = {*KEYWORDS, *TAKEN_BY_OTHERS, "batch", "boost", "hana_accessors_impl", "member_names", "nn", "std", "tf",
            "typeflow"}


def is_identifier(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z]\w*", text, re.ASCII)) and "__" not in text and text not in RESERVED


def identifier_option(text: str) -> str:
    if not is_identifier(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not free to be a C++ name")
    return text


def namespace_option(text: str) -> str:
    return "::".join(map(identifier_option, text.split("::"))) if text else ""


def in_namespace(code: str, namespace: str) -> str:
    return f"namespace {namespace} {{\n\n{code}\n}}  // namespace {namespace}\n" if namespace else code


def apart_from_macros(code: str) -> str:
    """Sets aside Arduino's macros `abs` and `round`, if `code` calls our functions of those names."""
    for name in "abs", "round":
        if f"tf::{name}(" in code:
            code = f'#pragma push_macro("{name}")\n#undef {name}\n{code}\n#pragma pop_macro("{name}")'
    return code


def words(text: str) -> list[str]:
    """The letters and digits of a name, as lower-case words: `encoder/MatMul:0` has encoder, mat, mul and 0."""
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text).lower())


class Identifiers:
    """Hands out identifiers that differ from each other, and from all that C++ has taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = {*RESERVED, *taken}

    def new(self, wish: str, numbered: bool = False) -> str:
        base = "_".join(words(wish))[-48:].strip("_") or "value"
        if base[0].isdigit():
            base = f"n{base}"
        name, number = base, 0 if numbered else 1
        while number == 0 or name in self.taken or name.endswith("_t"):
            number += 1
            name = f"{base}_{number}"
        self.taken.add(name)
        return name


def string(text: str) -> str:
    """A string literal of plain ASCII on one line, which is also safe inside a `//` comment."""
    data = text.replace("\0", "\\0").encode(errors="replace")
    escaped = "".join(f"\\{chr(byte)}" if byte in b'"\\' else chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"
                      for byte in data)
    return '"' + re.sub(r"(?<=\?)\?", r"\\?", escaped) + '"'  # Two question marks may begin a trigraph.


def number(scalar: Array) -> str:
    """A literal with exactly this value."""
    value, limits = scalar.item(), f"std::numeric_limits<{cpp_name(scalar.dtype)}>"
    if scalar.dtype == BOOL:
        return "true" if value else "false"
    if not is_float(scalar.dtype):
        return f"{limits}::lowest()" if value == -2**63 else str(value)  # Windows has a macro `min`.
    if np.isnan(value):
        return f"{limits}::quiet_NaN()"
    if np.isinf(value):
        return f"{'-' if value < 0 else ''}{limits}::infinity()"
    return str(scalar.dtype.type(value)) + ("f" if scalar.dtype == FLOAT else "")


def typed_number(scalar: Array) -> str:
    """A literal that also has the right type, for where no tensor lends it one."""
    plain = is_float(scalar.dtype) or scalar.dtype == BOOL or (scalar.dtype == INT32 and scalar.item() > -2**31)
    return number(scalar) if plain else f"{cpp_name(scalar.dtype)}{{{number(scalar)}}}"


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def array(items: Iterable[object]) -> str:
    return f"std::array{{{listed(items)}}}"


def without_defaults(arguments: list[str], defaults: list[str]) -> str:
    """Template arguments, less the last ones where they equal the last `defaults`."""
    while defaults and arguments[-1] == defaults[-1]:
        arguments, defaults = arguments[:-1], defaults[:-1]
    return listed(arguments)


def wrapped(code: str, indent: int, further_indent: int, width: int) -> list[str]:
    """Lines that break after commas, outside braces where that is possible. `code` has no string in it."""
    lines = []
    while len(code) + indent > width:
        commas = [match.end() for match in re.finditer(", ", code[:width - indent])]
        outside = [end for end in commas if code.count("{", 0, end) == code.count("}", 0, end)]
        if not commas:
            break
        lines.append(" " * indent + code[:(outside or commas)[-1] - 1])
        code, indent = code[(outside or commas)[-1]:], further_indent
    return [*lines, " " * indent + code]
