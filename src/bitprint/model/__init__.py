"""The numbers that recognition runs on."""

from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Model:
    """Attributes:
    version: rises with each release that describes pictures differently.
    """

    version: int = 1

    @property
    def fingerprint(self) -> str:
        """Equal for two models only if they describe references alike."""
        return "hyperplanes"


@cache
def default_model() -> Model:
    """The model that ships with bitprint."""
    return Model()
