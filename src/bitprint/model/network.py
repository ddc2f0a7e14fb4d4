"""The weights of the small networks in a model. `bitprint.jit.dense` runs them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

SLAB = 32  # outputs that are computed together


@dataclass(frozen=True, eq=False)
class Layer:
    """outputs = inputs @ weights + bias.

    Attributes:
        weights: (inputs, outputs). For a 3 x 3 convolution, the inputs of its nine taps one after another.
        bias: (outputs,).
    """

    weights: np.ndarray
    bias: np.ndarray

    @cached_property
    def slabs(self) -> np.ndarray:
        """(slabs, 1 + inputs, SLAB) float32: the bias and then the weights, in the order that the kernel reads."""
        table = np.vstack([self.bias, self.weights]).astype(np.float32)
        table = np.pad(table, ((0, 0), (0, -table.shape[1] % SLAB)))
        slabs = np.ascontiguousarray(table.reshape(len(table), -1, SLAB).swapaxes(0, 1))
        slabs.flags.writeable = False
        return slabs

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, np.ndarray]]:
        return Layer, (self.weights, self.bias)


Network = tuple[Layer, ...]
