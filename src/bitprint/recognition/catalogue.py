"""What recognition asks of a gallery, whether it is in this process or spread over machines."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bitprint.model import Model
from bitprint.verify.entry import Entry


@dataclass(frozen=True)
class Selection:
    """The references that a query is narrowed to: those with one of the labels, and with all of the metadata."""

    labels: frozenset[str] | None = None
    where: Mapping[str, Any] | None = None

    def admits(self, label: str, metadata: Mapping[str, Any]) -> bool:
        """Whether a reference is one of them."""
        wanted = (self.where or {}).items()
        has_metadata = all(key in metadata and _is_same(metadata[key], value) for key, value in wanted)
        return has_metadata and (self.labels is None or label in self.labels)

    @property
    def needle(self) -> str:
        """Text that the stored metadata of each of them contains, so that the rest need not be parsed."""
        texts = [value for value in (self.where or {}).values() if isinstance(value, str) and value.isprintable()]
        return json.dumps(max(texts, key=len, default=""), ensure_ascii=False)[1:-1]


def _is_same(stored: Any, wanted: Any) -> bool:
    """Text and a number match if it is spelt so, since a table, a shell or a URL has only text."""
    text, number = (stored, wanted) if isinstance(stored, str) else (wanted, stored)
    if isinstance(number, np.generic):
        number = number.item()
    return stored == wanted or (isinstance(number, int | float) and json.dumps(number) == text)


class Catalogue(Protocol):
    """One moment's view of a gallery."""

    @property
    def model(self) -> Model:
        """The one that described its references."""

    def __len__(self) -> int:
        """The number of references."""

    @property
    def smallest_extent(self) -> float:
        """The least sqrt(width * height) of the references, in pixels; infinite if there are none."""

    def neighbours(
        self, words: np.ndarray, probes: int, among: Selection | None = None, without: frozenset[int] = frozenset()
    ) -> np.ndarray:
        """As `Index.neighbours`, among the selected references and leaving out some ids."""

    def entries(self, ids: list[int]) -> list[Entry]:
        """Those of the references that still exist, in any order."""
