"""Names a struct's members as the model names its layers, and nests them where Hana could not reflect so many."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from . import cpp
from .program import Member

MOST_MEMBERS = 38  # BOOST_HANA_DEFINE_STRUCT takes 40.

# Names that an exporter made up, and the parts of names that say what a tensor is to its layer.
MADE_UP = re.compile(r"onnx::.*|const_fold_opt.*|(_?v|val|Parameter|Constant|Gemm|MatMul|Conv)?[\d_:]*|p2o\..*")
PART_OF_A_LAYER = re.compile(r"weights?|bias|kernel|gamma|beta|[wb]_\d+|in_proj_.*|(Conv|Conv2D|depthwise|Gemm|MatMul|"
                             r"LSTM|GRU|BiasAdd|Cast|resource|LayerNormalization)[_\d]*")
NOISE = re.compile(r"If_\d+_(then|else)_branch__Inline_\d+__|/ReadVariableOp|_output_0|:\d+$|_quantized$|__\d+$")

Path = list[str]


def _path(name: str, is_layer: bool) -> Path:
    """`/blocks/blocks.0/conv/Conv` and `blocks.0.conv.weight` both give blocks_0 and conv."""
    fused = NOISE.sub("", name).split(";")  # TensorFlow Lite lists all the operations that it made one.
    telling = "BiasAdd" if "BiasAdd" in name and not is_layer else "Conv2D|depthwise|MatMul"
    steps = next((each for each in reversed(fused) if re.search(telling, each)), fused[0]).split("/")
    steps = [step for step, following in zip(steps, [*steps[1:], ""]) if not following.startswith(f"{step}.")]
    parts = [part for step in steps for part in step.split(".") if cpp.words(part)]
    while is_layer and len(parts) > 1 and PART_OF_A_LAYER.fullmatch(parts[-1]):
        if parts.pop().startswith("in_proj_"):
            parts.append("in_proj")
            break
    path: Path = []
    for part in parts:
        path.append(f"{path.pop()}_{part}" if part.isdigit() and path else part)
    return path


def _wish(member: Member) -> Path:
    is_layer = "" not in member.tensors
    source, *others = member.source.split("\n")
    names = sorted([source, *others, member.node], key=lambda name: ";" not in name) if is_layer else [source]
    kind = re.findall(r"::(\w+?)(?:\dD|Cell)?<", member.type)[-1]
    path = next((path for name in names if not MADE_UP.fullmatch(name) and (path := _path(name, is_layer))), [kind])
    return path if is_layer else path + others  # A quantized tensor's scale is named after it.


@dataclass
class Struct:
    name: str
    fields: dict[str, "Member | Struct"] = field(default_factory=dict)

    def members(self, prefix: str = "") -> Iterator[tuple[str, Member]]:
        """Each with its path, as C++ and checkpoints spell it."""
        for name, part in self.fields.items():
            yield from part.members(f"{prefix}{name}.") if isinstance(part, Struct) else [(prefix + name, part)]

    def declarations(self) -> list[str]:
        lines = []
        for part in self.fields.values():
            if isinstance(part, Struct):
                lines += [f"struct {part.name} {{", *(f"  {line}".rstrip() for line in part.declarations()), "};", ""]
        fields = ["\n".join(cpp.wrapped(f"({part.name if isinstance(part, Struct) else part.type}, {name})", 4, 5, 112))
                  for name, part in self.fields.items()]
        return lines + (",\n".join([f"BOOST_HANA_DEFINE_STRUCT({self.name}", *fields]) + ");").split("\n")


Entries = Sequence[tuple[Path, Member]]


def _groups(entries: Entries) -> list[tuple[str, Entries]]:
    """What each field of a struct holds. One of several entries is a struct in its turn."""
    if len(entries) <= MOST_MEMBERS:
        return [("_".join(path), [(path, member)]) for path, member in entries]
    by_head: dict[str | int, list[tuple[Path, Member]]] = {}
    for index, (path, member) in enumerate(entries):
        by_head.setdefault(path[0] if len(path) > 1 else index, []).append((path, member))
    if len(by_head) <= MOST_MEMBERS:
        return [(str(head), [(path[1:], member) for path, member in group]) if len(group) > 1
                else ("_".join(group[0][0]), group) for head, group in by_head.items()]
    size = max(MOST_MEMBERS, -(-len(entries) // MOST_MEMBERS))
    return [(f"part_{start // size + 1}", entries[start:start + size]) for start in range(0, len(entries), size)]


def _struct(name: str, entries: Entries, outer: Sequence[str]) -> Struct:
    struct, identifiers = Struct(name), cpp.Identifiers([name])
    groups = _groups(entries)
    wishes = [wish for wish, _ in groups]
    for wish, group in groups:
        identifier = identifiers.new(wish, numbered=wishes.count(wish) > 1)
        if len(group) == 1:
            struct.fields[identifier] = group[0][1]
            continue
        inner = identifier.title().replace("_", "") + "Layers"
        while inner in (*outer, name) or inner in identifiers.taken:
            inner = f"Inner{inner}"
        identifiers.taken.add(inner)
        struct.fields[identifier] = _struct(inner, group, [*outer, name])
    return struct


def arrange(name: str, members: Sequence[Member]) -> Struct:
    return _struct(name, [(_wish(member), member) for member in members], [])
