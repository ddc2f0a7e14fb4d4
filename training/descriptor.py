"""The network that turns a patch's pooled gradients into bits. It learns from drawn pictures alone."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from bitprint.features.descriptor import WEIGHTED_BITS
from bitprint.features.gradients import CELLS, LENGTH
from bitprint.model.network import Layer, Network
from training.layers import Optimizer, layer_of, rescaled

WIDTHS = LENGTH, 512, 256, 64  # of the inputs, the hidden layers and the embedding
BITS = 256
GROUP, GROUPS = 128, 8  # a batch is several groups of pairs that look alike, which are each other's hard negatives
TEMPERATURE = 0.065  # of the softmax, in units of the correlation between two descriptors' bits
SHARPNESS = 1.0, 8.0  # of the tanh that stands in for the sign, at the start and at the end
RATE, DECAY = 0.015, 0.01

_ORDER = np.arange(LENGTH).reshape(CELLS, CELLS, -1)
_MIRRORED = np.roll(_ORDER[::-1, :, ::-1], 1, axis=2)
# How the inputs are reordered when a picture is mirrored, made negative, or both. Each gives further true pairs.
SYMMETRIES = [
    order[turn, turn].flatten() for order in (_ORDER, _MIRRORED) for turn in (slice(None), slice(None, None, -1))
]


def fit_descriptor(pairs: np.ndarray, steps: int) -> Network:
    """InfoNCE on soft bits: all 256 on both sides, as alignment compares them, and 128 on one, as the index does."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    sample = pairs[:: 1 + len(pairs) // 50_000].astype(np.float32).reshape(-1, LENGTH)
    mean, spread = np.mean([sample.mean(0)[order] for order in SYMMETRIES], axis=0), float(sample.std(0).mean())
    inputs = ((torch.from_numpy(pairs) - torch.from_numpy(mean).half()) / spread).bfloat16()
    layers = [nn.Linear(*widths) for widths in pairwise(WIDTHS)]
    network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    frames = [nn.init.orthogonal_(torch.empty(WIDTHS[-1], WIDTHS[-1])) for _ in range(BITS // WIDTHS[-1])]
    planes = nn.Parameter(torch.cat(frames, 1))
    network.register_parameter("planes", planes)
    optimizer = Optimizer(network, [layer.weight for layer in layers], RATE, DECAY, 2e-3, steps)

    def embedded(patches: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            return functional.normalize(network(patches).float(), dim=-1)

    batches: list[np.ndarray] = []
    for step in range(steps):
        if not batches:
            with torch.no_grad():
                batches = _batches(rng, torch.cat([embedded(part) for part in inputs[:, 0].split(1 << 12)]).numpy())
        sharpness = SHARPNESS[0] * (SHARPNESS[1] / SHARPNESS[0]) ** (step / steps)
        patches = inputs[batches.pop()][..., SYMMETRIES[rng.integers(len(SYMMETRIES))]]
        sides = embedded(patches) @ functional.normalize(planes, dim=0)
        bits = torch.tanh(sharpness * WIDTHS[-1] ** 0.5 * 0.5 * sides)
        loss = _contrast(bits[:, 1], bits[:, 0]) + _contrast(sides[:, 1, :WEIGHTED_BITS], bits[:, 0, :WEIGHTED_BITS])
        optimizer.step(loss)
    last, normals = layer_of(layers[2]), functional.normalize(planes.detach(), dim=0).numpy()
    to_sides = Layer(last.weights @ normals, last.bias @ normals)
    return rescaled((layer_of(layers[0], mean, spread), layer_of(layers[1]), to_sides), sample)


def _contrast(photos: torch.Tensor, pictures: torch.Tensor) -> torch.Tensor:
    """Each photo's patch should be nearer to its partner than to the other pictures' patches."""
    photos, pictures = (functional.normalize(side).bfloat16() for side in (photos, pictures))
    return functional.cross_entropy((photos @ (pictures.T / TEMPERATURE)).float(), torch.arange(len(photos)))


def _batches(rng: np.random.Generator, anchors: np.ndarray) -> list[np.ndarray]:
    """One pass over the pairs. The groups come from halving them again and again along random directions."""
    groups = [rng.permutation(len(anchors))]
    while len(groups[0]) >= 2 * GROUP:
        halves = []
        for rows in groups:
            along = anchors[rows] @ (anchors[rows[0]] - anchors[rows[-1]])
            halves += [rng.permutation(half) for half in np.array_split(rows[np.argsort(along, kind="stable")], 2)]
        groups = halves
    order = rng.permutation(len(groups))
    return [np.concatenate([groups[k][:GROUP] for k in order[at : at + GROUPS]]) for at in range(0, len(order), GROUPS)]
