"""The table of translations. An operator that is not here is expanded by its ONNX function, if it has one."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ..node import Node
from ..tensors.value import Value

Translation = Callable[[Node], Value | Sequence[Value | None]]
SomeTranslation = TypeVar("SomeTranslation", bound=Translation)

OPERATORS: dict[str, Translation] = {}


def operator(*names: str) -> Callable[[SomeTranslation], SomeTranslation]:
    """A name outside the standard's main domain has its domain in front, as in `com.microsoft.QGemm`."""
    def register(translation: SomeTranslation) -> SomeTranslation:
        OPERATORS.update(dict.fromkeys(names, translation))
        return translation

    return register
