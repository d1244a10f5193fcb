"""Shows typeflow's Arrays, nodes and Variables in gdb and in lldb.

    (gdb) source typeflow_printers.py
    (lldb) command script import typeflow_printers.py

It only reads memory, so it works on a core file too.
"""

import math
import re
import struct
import sys
from dataclasses import dataclass
from typing import Any, Protocol

ARRAY = r"^typeflow::Array<.+>$"
NODE = r"^typeflow::(Expression|Tensor|Variable)<.+>$"

# In the order of detail::Dtype: each one's name, its C++ spellings, and its code for `struct`.
DTYPES: list[tuple[str, list[str], str]] = [
    ("", [], ""), ("float32", ["float"], "f"), ("float64", ["double"], "d"), ("int32", ["int"], "i"),
    ("int64", ["long", "long long", "long int", "long long int"], "q"), ("int8", ["signed char"], "b"),
    ("uint8", ["unsigned char"], "B"), ("bool", ["bool"], "?")]

MOST_ELEMENTS = 200  # Of a larger Array, only the first and the last few entries of each axis are shown.
EDGE = 3


class Value(Protocol):
    """What the printers need of a debugger's values."""

    def member(self, name: str) -> "Value | None": ...
    def pointee(self) -> "Value": ...  # With its dynamic type.
    def integer(self) -> int: ...
    def address(self) -> int: ...
    def type_name(self) -> str: ...
    def read(self, address: int, size: int) -> bytes: ...
    def word_size(self) -> int: ...


def get(value: Value, *path: str) -> Value:
    """Follows members. A step may give libstdc++'s and libc++'s names, as "_M_ptr|__ptr_"."""
    for step in path:
        found = next((member for name in step.split("|") if (member := value.member(name)) is not None), None)
        if found is None:
            raise LookupError(f"{value.type_name()} has no {step} in the debug information")
        value = found
    return value


def follow(shared: Value) -> Value | None:
    pointer = get(shared, "_M_ptr|__ptr_")
    return pointer.pointee() if pointer.integer() != 0 else None


def word(memory: Value, address: int, index: int = 0) -> int:
    return int.from_bytes(memory.read(address + index * memory.word_size(), memory.word_size()), "little")


def text_at(memory: Value, address: int, size: int) -> str:
    return memory.read(address, min(size, 1000)).decode(errors="replace")


def string_at(memory: Value, address: int) -> str:
    """A detail::String points to its size, its capacity and then its characters."""
    block = word(memory, address)
    return text_at(memory, block + 2 * memory.word_size(), word(memory, block)) if block else ""


def string(value: Value) -> str:
    return string_at(value, value.address())


def shape_text(dtype: str, extents: list[int], has_upto: bool = False) -> str:
    return f"{dtype} [{'upto ' if has_upto else ''}{','.join(map(str, extents))}]"


def number_text(data: bytes, code: str) -> str:
    """A float has the fewest digits that give it back."""
    [number] = struct.unpack("<" + code, data)
    if code not in "fd" or not math.isfinite(number):
        return str(number).lower()
    for digits in range(6, 17):
        rounded = f"{number:.{digits}g}"
        if abs(float(rounded)) <= 3.4028235e38 or code == "d":
            if struct.pack("<" + code, float(rounded)) == data:
                return rounded
    return repr(number)


def array_text(array: Value) -> str:
    spelling, *arguments = array.type_name().partition("<")[2].rstrip("> ").split(",")
    dtype, _, code = next(entry for entry in DTYPES if spelling in entry[1])
    extents = [int(argument.strip().rstrip("ULul")) for argument in arguments]
    if (rows := array.member("rows_")) is not None:
        extents[0] = rows.integer()
    storage = get(array, "storage_")
    on_heap = storage.member("bytes_")
    start = storage.address() if on_heap is None else get(on_heap, "data_").integer()
    if start == 0:
        return f"{shape_text(dtype, extents)}, moved from"
    size = struct.calcsize(code)

    def nested(address: int, axes: list[int]) -> str:
        if not axes:
            return number_text(array.read(address, size), code)
        count, stride = axes[0], size * math.prod(axes[1:])
        is_cut = math.prod(extents) > MOST_ELEMENTS and count > 2 * EDGE
        shown = [*range(EDGE), None, *range(count - EDGE, count)] if is_cut else [*range(count)]
        return "[" + " ".join("..." if i is None else nested(address + i * stride, axes[1:]) for i in shown) + "]"

    return f"{shape_text(dtype, extents)} {nested(start, extents) if math.prod(extents) else '[]'}"


@dataclass
class Address:
    """A detail::Place in words, as its `add_to` would give them."""

    scope: str = ""
    layer: str = ""
    path: str = ""
    purpose: str = ""

    def add_layer(self, path: str, variable: Value) -> None:
        if not path or path == self.layer:
            return
        made_in = address_of(get(variable, "outer")).scope
        self.scope = made_in if made_in.startswith(self.scope) else self.scope + made_in * (made_in not in self.scope)
        self.scope += (re.sub(f"^{re.escape(self.layer)}[./]", "", path) if self.layer else path) + "."
        self.layer = path


def path_of(variable: Value, other: int | None = None) -> str:
    """That of `variable`, or of another at the address `other`."""
    offset = 0 if other is None else other - variable.address()
    latest = word(variable, get(variable, "latest_").address() + offset)
    return string_at(variable, latest) if latest else ""  # A Path starts with its text.


def path_by_members(block: Value, any_variable: Value) -> str:
    """As HeldVariables::block_path. A vector starts with its two ends, and a Member is a shared_ptr and a String."""
    if (held := follow(get(block, "members"))) is None:
        return ""
    vector, size = get(held, "members_").address(), held.word_size()
    members = [(path_of(any_variable, word(held, at)), string_at(held, at + 2 * size))
               for at in range(word(held, vector), word(held, vector, 1), 3 * size)]
    paths = [path.removesuffix(ending) for path, ending in members if path.endswith(ending)]
    numbered = [path for path in paths if path.endswith(f".{get(block, 'index').integer()}")]
    return numbered[0] if numbered else paths[0] if len(set(paths)) == 1 else ""


def block_path(first: str, last: str, outer: str) -> str:
    shared = (first or last).rpartition(".")[0]
    while shared and last and not last.startswith(shared + "."):
        shared = shared.rpartition(".")[0]
    numbered = re.match(r"(.*\.)?\d+(?=\.|$)", shared)
    return numbered[0] if numbered and len(numbered[0]) > len(outer) else shared


def address_of(pointer: Value) -> Address:
    place = follow(pointer)
    if place is None:
        return Address()
    address = address_of(get(place, "outer"))
    kind = place.type_name().rpartition("::")[2]
    if kind == "Named":
        address.scope += string(get(place, "prefix"))
    elif kind == "VariablePlace":
        slot = address.path and f"{address.path}/{string(get(place, 'name_')).rpartition('/')[2]}"
        address.path = path_of(place) or slot
    elif kind == "Layer" and (weight := follow(get(place, "weight"))):
        path, separator = (path_of(weight), ".") if path_of(weight) else (string(get(weight, "name_")), "/")
        address.add_layer(separator.join(path.split(separator)[:-get(place, "depth").integer()]), weight)
    elif kind == "Numbered" and (first := follow(get(place, "first"))) and (last := follow(get(place, "last"))):
        path = path_by_members(place, first) or block_path(path_of(first), path_of(last), address.layer)
        address.add_layer(path or f"sequential.{get(place, 'index').integer()}", first)
    elif kind == "GradientPlace":
        address.scope = "gradients/" + address.scope
        address.purpose = c_string(place, get(place, "relation").integer()) + title_of(get(place, "forward"))
    return address


def c_string(memory: Value, address: int) -> str:
    size = next((size for size in range(1000) if memory.read(address + size, 1) == b"\0"), 1000)
    return text_at(memory, address, size)


def title_of(origin: Value) -> str:
    op = text_at(origin, get(origin, "op", "_M_str|__data_").integer(), get(origin, "op", "_M_len|__size_").integer())
    if name := string(get(origin, "name")):
        address = address_of(get(origin, "named_in"))
        return f'{op} "{address.scope}{address.path or name}"'
    address = address_of(get(origin, "built_in"))
    if address.purpose:
        return f"{op} {address.purpose}"
    return f'{op} in "{address.scope.removesuffix(".")}"' if address.scope else op


def node_text(handle: Value) -> str:
    node = follow(get(handle.member("memory_") or handle, "node_"))
    if node is None:
        return "empty"
    text = title_of(get(node, "origin"))
    layout = get(get(node, "type").pointee(), "layout").pointee()
    if dtype := DTYPES[get(layout, "dtype").integer()][0]:
        rank = min(get(layout, "rank").integer(), 32)
        extents = [word(layout, get(layout, "extents").integer(), axis) for axis in range(rank)]
        text += " " + shape_text(dtype, extents, get(layout, "has_upto").integer() != 0)
    # A std::source_location points to the names of its file and its function, and then its line.
    if site := word(node, get(node, "origin", "site").address()):
        line = int.from_bytes(node.read(site + 2 * node.word_size(), 4), "little")
        text += f" ({c_string(node, word(node, site))}:{line})"
    return text


def text_of(value: Value) -> str:
    try:
        return array_text(value) if re.match(ARRAY, value.type_name()) else node_text(value)
    except Exception as error:  # A debugger also shows the variables that are not constructed yet, which hold anything.
        return f"<unreadable: {error}>"


@dataclass
class GdbValue:
    value: Any

    def member(self, name: str) -> "GdbValue | None":
        try:
            return GdbValue(self.value[name])
        except sys.modules["gdb"].error:
            return None

    def pointee(self) -> "GdbValue":
        return GdbValue(self.value.cast(self.value.dereference().dynamic_type.pointer()).dereference())

    def integer(self) -> int:
        return int(self.value)

    def address(self) -> int:
        return int(self.value.address)

    def type_name(self) -> str:
        return str(self.value.type.strip_typedefs().unqualified().tag or "")

    def read(self, address: int, size: int) -> bytes:
        return bytes(sys.modules["gdb"].selected_inferior().read_memory(address, size)) if size else b""

    def word_size(self) -> int:
        return int(self.value.type.pointer().sizeof)

    def to_string(self) -> str:
        return text_of(self)


def gdb_printer(value: Any) -> GdbValue | None:
    is_reference = value.type.code in (sys.modules["gdb"].TYPE_CODE_REF, sys.modules["gdb"].TYPE_CODE_RVALUE_REF)
    printer = GdbValue(value.referenced_value() if is_reference else value)
    is_ours = re.match(f"{ARRAY}|{NODE}", printer.type_name())
    return printer if is_ours and printer.value.address is not None else None


@dataclass
class LldbValue:
    value: Any

    def member(self, name: str) -> "LldbValue | None":
        member = self.value.GetNonSyntheticValue().GetChildMemberWithName(name)
        return LldbValue(member) if member.IsValid() else None

    def pointee(self) -> "LldbValue":
        return LldbValue(self.value.GetDynamicValue(sys.modules["lldb"].eDynamicDontRunTarget).Dereference())

    def integer(self) -> int:
        return int(self.value.GetValueAsUnsigned())

    def address(self) -> int:
        return int(self.value.GetLoadAddress())

    def type_name(self) -> str:
        return str(self.value.GetType().GetCanonicalType().GetUnqualifiedType().GetName())

    def read(self, address: int, size: int) -> bytes:
        error = sys.modules["lldb"].SBError()
        data = self.value.GetProcess().ReadMemory(address, size, error) if size else b""
        if data is None:
            raise LookupError(error.GetCString())
        return bytes(data)

    def word_size(self) -> int:
        return int(self.value.GetTarget().GetAddressByteSize())


def lldb_summary(value: Any, _session: object) -> str:
    return text_of(LldbValue(value.Dereference() if value.GetType().IsReferenceType() else value))


def __lldb_init_module(debugger: Any, _session: object) -> None:
    for pattern in ARRAY, NODE:
        debugger.HandleCommand(f"type summary add -w typeflow -p -F {__name__}.lldb_summary -x '{pattern}'")
    debugger.HandleCommand("type category enable typeflow")


if "gdb" in sys.modules:
    sys.modules["gdb"].pretty_printers.append(gdb_printer)
