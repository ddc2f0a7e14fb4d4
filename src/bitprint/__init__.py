"""bitprint tells which of your reference pictures is in a photo, where, and how surely.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bitprint.errors import BitprintError as BitprintError
    from bitprint.features import Description as Description
    from bitprint.features import describe as describe

_HOMES = {
    "BitprintError": "errors",
    "Description": "features",
    "describe": "features",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("bitprint")
    if name not in _HOMES:
        raise AttributeError(f"module 'bitprint' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"bitprint.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
