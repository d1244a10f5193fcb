"""Writes the importer's files."""

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from .dtypes import BOOL, Array
from .errors import require


def safetensors(tensors: Mapping[str, Array]) -> bytes:
    header, parts, offset = {}, [], 0
    # The widest first, so that each tensor is aligned.
    for key, data in sorted(tensors.items(), key=lambda item: -int(item[1].itemsize)):
        code = "BOOL" if data.dtype == BOOL else f"{data.dtype.kind.upper()}{8 * data.itemsize}"
        header[key] = {"dtype": code, "shape": data.shape, "data_offsets": [offset, offset + data.nbytes]}
        parts.append(data.astype(data.dtype.newbyteorder("<"), copy=False).tobytes())
        offset += data.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return b"".join([len(text).to_bytes(8, "little"), text, *parts])


def write_together(folder: Path, contents: Mapping[str, bytes]) -> None:
    """No file changes until all of them are written."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in contents:
        require(not (folder / name).is_dir(), f"{folder / name} is a folder")
    with tempfile.TemporaryDirectory(prefix=".typeflow-", dir=folder) as scratch:
        for name, content in contents.items():
            Path(scratch, name).write_bytes(content)
        for name in contents:
            os.replace(Path(scratch, name), folder / name)


def make_rule(target: Path, sources: list[Path]) -> bytes:
    """Tells a build system which files `target` was made from."""
    target_text, *source_texts = (str(path.absolute()).replace("$", "$$").replace("#", "\\#").replace(" ", "\\ ")
                                  for path in [target, *sources])
    return os.fsencode(f"{target_text}: {' '.join(source_texts)}\n")
