"""Lists of references and labels: checked, and read on all cores."""

import io
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from bitprint.errors import ArgumentError, BitprintError, FeaturelessError
from bitprint.features import Description
from bitprint.images.picture import load, name_of
from bitprint.matrices import Item
from bitprint.parallel import ordered_map
from bitprint.stats.inputs import comparable


def as_items(X: Iterable[Item]) -> list[Item]:
    """Several pictures or Descriptions as a list. One alone, or a folder's name, is a mistake."""
    one_array = isinstance(X, np.ndarray) and X.dtype.kind in "buif" and (X.ndim < 3 or X.shape[2:] in ((3,), (4,)))
    if one_array or isinstance(X, str | bytes | os.PathLike) or hasattr(X, "read") or not isinstance(X, Iterable):
        raise ArgumentError(f"expected a list of pictures or Descriptions, not one {type(X).__name__}; put it in [ ]")
    return [load(item) if isinstance(item, io.IOBase) else item for item in X]  # a stream can be read only once


def as_labels(y: Any, count: int) -> np.ndarray:
    """One label for each of `count` references; by default 0, 1, ..."""
    y = range(count) if y is None else y
    values = list(y) if isinstance(y, Iterable) and not isinstance(y, str) else None
    if values is None or len(values) != count:
        raise ArgumentError(f"expected a list of {count} labels, one for each reference")
    if not all(map(np.isscalar, values)) or len({isinstance(value, str) for value in values}) > 1:
        raise ArgumentError("labels must be all text or all numbers")
    return np.array(values)


def read_references(
    items: Sequence[Item],
    describe: Callable[[Item], Description],
    on_error: Callable[[BitprintError], object] | None,
    workers: int | None = None,
) -> dict[int, Description]:
    """The Description of each usable reference, by its place. An unusable one raises, or goes to `on_error`."""

    def read(at: int) -> Description | BitprintError:
        try:
            description = describe(items[at])
        except ArgumentError:
            raise
        except BitprintError as error:
            return error
        return description or FeaturelessError(
            f"{name_of(items[at])}: reference {at + 1} is blank or tiny: it has no keypoints"
        )

    usable, described = {}, all(isinstance(item, Description) for item in items)
    for at, outcome in enumerate(ordered_map(read, range(len(items)), 1 if described else workers)):
        if isinstance(outcome, Description):
            usable[at] = outcome
        elif on_error is None:
            raise outcome
        else:
            on_error(outcome)
    if not usable:
        raise ArgumentError("there is no usable reference")
    comparable(*usable.values())
    return usable
