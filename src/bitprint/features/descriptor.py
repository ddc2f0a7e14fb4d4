"""Pooled gradients to bits, through the model's network.

Each of the network's 256 outputs is the signed distance of the patch's embedding from a hyperplane, and its sign is
a bit. A bit whose hyperplane is near flips easily, so a photo's descriptor also says how much each is to count.
"""

import numpy as np

from bitprint.jit import f32, kernel, quantised
from bitprint.jit.lanes import WIDTH, load, magnitude, mask_above, splat, total
from bitprint.model.network import Network

# A weighted descriptor's words: four of bits, then two each for the low and high bits of the first 128 bits' weights.
LOW_WEIGHTS, HIGH_WEIGHTS, WORDS = 4, 6, 8
WEIGHTED_BITS = 128
LARGEST_GRADIENT = 0.45  # of the pooled ones; hardly any is larger
WEIGHT_STEP = 0.72  # of the mean distance from a hyperplane, for each of the weights 1 to 3


def to_words(gradients: np.ndarray, descriptor: Network) -> np.ndarray:
    """(n, 128) float32 pooled gradients to (n, 8) uint64 weighted descriptors."""
    words = np.empty((len(gradients), WORDS), np.uint64)
    _pack(quantised.run(descriptor, gradients, LARGEST_GRADIENT), words.view(np.uint8))
    return words


@kernel
def _pack(sides: np.ndarray, packed: np.ndarray) -> None:
    for i in range(len(sides)):
        start, sums = i * sides.shape[1], splat(0)
        for k in range(sides.shape[1] // WIDTH):
            packed[i, k] = mask_above(load(sides, start + WIDTH * k), 0)
            sums += magnitude(load(sides, start + WIDTH * k))
        step = total(sums) * f32(WEIGHT_STEP / sides.shape[1])
        for k in range(WEIGHTED_BITS // WIDTH):
            weight = magnitude(load(sides, start + WIDTH * k))
            one, two, three = (
                mask_above(weight, 0.5 * step),
                mask_above(weight, 1.5 * step),
                mask_above(weight, 2.5 * step),
            )
            packed[i, 8 * LOW_WEIGHTS + k], packed[i, 8 * HIGH_WEIGHTS + k] = one ^ two ^ three, two
