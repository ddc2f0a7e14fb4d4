"""The kernels that a first run needs, in the order in which it needs them, with the types of their arguments.

`scripts/list_kernels.py` writes the list. An entry that is out of date costs only time.
"""

import json
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from numba import types

LIST = Path(__file__).with_suffix(".json")


@cache
def listed() -> dict[str, list[Any]]:
    """Each kernel's encoded signatures, by its `name_of`."""
    return json.loads(LIST.read_bytes())


def name_of(definition: Any) -> str:
    """A function or class as `pkgutil.resolve_name` finds it."""
    return f"{definition.__module__}:{definition.__qualname__}"


def encoded(kind: Any) -> Any:
    """A Numba type as JSON values."""
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout} {'writable' if kind.mutable else 'frozen'}"
    if isinstance(kind, types.BaseNamedTuple):
        return {name_of(kind.instance_class): list(map(encoded, kind))}
    return list(map(encoded, kind)) if isinstance(kind, types.BaseTuple) else str(kind)


def decoded(value: Any) -> Any:
    """The type that was encoded."""
    if isinstance(value, dict):
        ((name, members),) = value.items()
        return types.BaseTuple.from_types(list(map(decoded, members)), resolve_name(name))
    if isinstance(value, list):
        return types.BaseTuple.from_types(list(map(decoded, value)))
    name, *array = value.split()
    scalar = types.boolean if name == "bool" else getattr(types, name)
    return types.Array(scalar, int(array[0]), array[1], readonly=array[2] == "frozen") if array else scalar
