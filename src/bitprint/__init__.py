"""bitprint tells which of your reference pictures is in a photo, where, and how surely.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bitprint.comparison import compare as compare
    from bitprint.counting import count as count
    from bitprint.crops import crop as crop
    from bitprint.drawing import draw as draw
    from bitprint.duplication import duplicates as duplicates
    from bitprint.errors import BitprintError as BitprintError
    from bitprint.features import Description as Description
    from bitprint.features import describe as describe
    from bitprint.gallery import Gallery as Gallery
    from bitprint.images import pages_of as pages_of
    from bitprint.results import AddReport as AddReport
    from bitprint.results import Match as Match
    from bitprint.results import Reference as Reference
    from bitprint.results import Result as Result
    from bitprint.video import Tracker as Tracker

_HOMES = {
    "BitprintError": "errors",
    "Description": "features",
    "describe": "features",
    "compare": "comparison",
    "count": "counting",
    "crop": "crops",
    "draw": "drawing",
    "duplicates": "duplication",
    "Gallery": "gallery",
    "pages_of": "images",
    "Tracker": "video",
    "AddReport": "results",
    "Match": "results",
    "Reference": "results",
    "Result": "results",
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
