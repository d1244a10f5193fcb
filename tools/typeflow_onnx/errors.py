"""How the importer says no."""

import json
from collections.abc import Iterable


class Refusal(Exception):
    """The reasons why a model cannot be imported, each a line for its user."""

    def __init__(self, *reasons: str, inputs_to_pin: Iterable[str] = ()) -> None:
        super().__init__("\n".join(reasons))
        self.reasons = list(reasons)
        self.inputs_to_pin = list(inputs_to_pin)


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Refusal(reason)


def quoted(name: str) -> str:
    """A name from the file, for a message: on one line, and with no control character."""
    return json.dumps(name)
