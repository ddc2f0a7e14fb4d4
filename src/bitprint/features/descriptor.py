"""Pooled gradients to bits, through the model's small network."""

import numpy as np

from bitprint.jit import dense
from bitprint.model.network import Network


def to_bits(gradients: np.ndarray, descriptor: Network) -> np.ndarray:
    """(n, 128) float32 to (n, 32) uint8. Each bit is the side of one hyperplane that the patch's embedding lies on."""
    hidden, embedding, planes = descriptor
    embedded = dense.apply(embedding, dense.apply(hidden, gradients, rectified=True), rectified=False)
    return np.packbits(dense.apply(planes, embedded, rectified=False) > 0, axis=1, bitorder="little")
