"""x"""
from typing import Any
from bitprint.jit import inlined
from bitprint.jit.lanes import larger, magnitude, smaller, where_above
@inlined
def turns_of(dx: Any, dy: Any) -> Any:
    """atan2(dy, dx) as a share of a whole turn, 0 to 1, to within a quarter of a degree."""
    ax, ay = magnitude(dx), magnitude(dy)
    slope = smaller(ax, ay) / (larger(ax, ay) + 1e-12)
    turns = slope * (0.125 + 0.0435 * (1 - slope))
    turns = where_above(ay, ax, 0.25 - turns, turns)
    turns = where_above(0, dx, 0.5 - turns, turns)
    return where_above(0, dy, 1 - turns, turns)


