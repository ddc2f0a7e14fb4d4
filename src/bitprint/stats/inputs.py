"""What the statistics accept, and how they refuse the rest."""

from numbers import Integral
from typing import TypeAlias

from numpy.typing import ArrayLike

from bitprint.errors import ArgumentError, FeaturelessError
from bitprint.features import Description

Bits: TypeAlias = Description | ArrayLike  # a Description, or an s x n matrix of zeros and ones

TIE = 1e-9  # two distances this close are equal


def as_description(bits: Bits, least: int = 1) -> Description:
    """The input as a Description with at least `least` descriptors."""
    description = bits if isinstance(bits, Description) else Description.from_bits(bits)
    if len(description) < least:
        raise FeaturelessError(
            f"{len(description)} descriptors are too few, {least} or more are needed: the picture is blank or tiny"
        )
    return description


def comparable(*inputs: Bits, least: int = 1) -> list[Description]:
    """The inputs as Descriptions whose bits mean the same."""
    descriptions = [as_description(bits, least) for bits in inputs]
    check_widths(*(description.bit_count for description in descriptions))
    detectors = sorted({description.detector for description in descriptions if description.detector})
    if len(detectors) > 1:
        raise ArgumentError(f"descriptors of {' and '.join(detectors)} cannot be compared; use one detector for all")
    return descriptions


def check_widths(*widths: int) -> None:
    """Refuse descriptors or profiles of different lengths."""
    if len(distinct := sorted(set(widths))) > 1:
        raise ArgumentError(f"descriptors of {' and '.join(map(str, distinct))} bits cannot be compared")


def check_whole(name: str, value: object, low: int = 1, high: int | None = None) -> None:
    """Refuse a setting that is not a whole number in its range."""
    if not isinstance(value, Integral) or int(value) < low or (high is not None and int(value) > high):
        span = f", {low} or more" if high is None else f" from {low} to {high:,}"
        raise ArgumentError(f"{name} must be a whole number{span}, not {value!r}")


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    """Refuse a setting that is none of its choices."""
    if value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")
